// Shows one row at a time. The row changes only when the reviewer presses a key, and only once the
// server has said that the verdict is on disk. All HTML comes from the server, which escapes it.

const element = (id) => document.getElementById(id);
const addresses = element("desk").dataset;
const note = element("note");
const verdictButtons = [...document.querySelectorAll("[data-verdict]")];

let shown = null; // the card on screen
let ahead = [...element("first-cards").content.children];
let isBusy = false; // While a verdict is saved, keys are ignored: they would judge an unseen row.
let nChanges = 0;
let refreshing = null;
const judgedMeanwhile = new Set(); // A list that was asked for earlier may still hold these rows.

class NoAnswer extends Error {
  message = "The server does not answer. Start it again, and open the address that it prints.";
}

async function ask(address, fields) {
  const options = fields && { method: "POST", body: new URLSearchParams(fields) };
  const response = await fetch(address, options).catch(() => {
    throw new NoAnswer();
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

async function askForElements(address, fields) {
  const text = await (await ask(address, fields)).text();
  return [...new DOMParser().parseFromString(text, "text/html").body.children];
}

function tell(id, text) {
  element(id).textContent = text;
  element(id).hidden = !text;
}

const withShown = (address) => (shown ? `${address}&${shown.dataset.place}` : address);

function show(card) {
  shown = card ?? null;
  element("card").replaceChildren(...(shown ? [shown] : []));
  element("card").hidden = !shown;
  element("done").hidden = !!shown;
  for (const control of [...verdictButtons, note]) control.disabled = !shown;
  note.value = shown ? (sessionStorage.getItem(shown.dataset.place) ?? shown.dataset.note) : "";
  history.replaceState(null, "", withShown(addresses.here)); // so that a reload keeps the row
  scrollTo(0, 0);
  // Move the focus off the buttons, so that Space scrolls and does not repeat a verdict.
  (shown ? element("card") : element("done").querySelector("a")).focus({ preventScroll: true });
}

async function fetchAhead() {
  judgedMeanwhile.clear();
  const cards = await askForElements(withShown(addresses.next));
  ahead = cards.filter((card) => !judgedMeanwhile.has(card.dataset.place));
}

async function fetchPanel() {
  const parts = await askForElements(addresses.panel);
  const focused = document.activeElement.id;
  for (const part of parts) element(part.id).replaceWith(part);
  element(focused)?.focus({ preventScroll: true });
}

// Only one refresh runs at a time, so that a fast reviewer does not pile up refits.
function refresh() {
  nChanges += 1;
  refreshing ??= (async () => {
    try {
      for (let seen = 0; seen !== nChanges; ) {
        seen = nChanges;
        await fetchAhead();
        await fetchPanel();
      }
    } catch (error) {
      // Leaving the page cuts requests off too. If the server is gone, the next verdict says so.
      if (!(error instanceof NoAnswer)) tell("remark", error.message);
    } finally {
      refreshing = null;
    }
  })();
}

function takeAhead() {
  const gone = [shown?.dataset.place, ...judgedMeanwhile];
  ahead = ahead.filter((card) => !gone.includes(card.dataset.place));
  return ahead.shift();
}

async function exclusively(change, ifFailed) {
  if (isBusy) return;
  isBusy = true;
  element("desk").ariaBusy = "true";
  try {
    tell("failure", "");
    await change();
    refresh();
  } catch (error) {
    tell("failure", `${ifFailed} ${error.message}`);
  } finally {
    isBusy = false;
    element("desk").ariaBusy = "false";
  }
}

async function moveOn() {
  let card = takeAhead();
  if (!card) {
    await refreshing;
    await fetchAhead();
    card = takeAhead();
  }
  show(card);
}

async function save({ verdict, reason = "" }) {
  const { place, name, save: address } = shown.dataset;
  const { remark } = await (await ask(address, { verdict, reason, note: note.value })).json();
  sessionStorage.removeItem(place);
  judgedMeanwhile.add(place);
  tell("remark", remark);
  element("latest").textContent = `Saved ${verdict}${reason && ` (${reason})`}: ${name}`;
  if (element("back") && !remark) return element("back").click();
  await moveOn().catch((error) => tell("failure", `Saved, but no next row. ${error.message}`));
}

async function undo() {
  const [card] = await askForElements(addresses.undo, {});
  tell("remark", "");
  element("latest").textContent = card
    ? "Your latest verdict, on this row, is taken back."
    : "You have no verdict to take back.";
  if (!card) return;
  if (shown) ahead.unshift(shown);
  show(card);
}

for (const button of verdictButtons) {
  button.onclick = () => exclusively(() => save(button.dataset), "Not saved.");
}
element("undo").onclick = () => exclusively(undo, "Not taken back.");
note.oninput = () => sessionStorage.setItem(shown.dataset.place, note.value);

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat || event.isComposing) return;
  if (event.target === note) {
    if (["Enter", "Escape"].includes(event.key)) element("card").focus({ preventScroll: true });
    return;
  }
  // On a keyboard without Latin letters, go by the key's position.
  const key = /^[ -~]+$/.test(event.key) ? event.key : event.code.replace(/^(Key|Digit)/, "");
  const control = document.querySelector(`[aria-keyshortcuts="${CSS.escape(key.toLowerCase())}"]`);
  if (!control) return;
  event.preventDefault();
  if (control !== note) control.click();
  else if (!isBusy) note.focus();
});
addEventListener("focus", refresh); // another tab or a command may have been at work

show(ahead.shift());
