# Sourced by the other scripts: makes a virtual environment if need be, and builds pu_svm into it.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/.venv

make_venv() {
  cd "$root"
  if [ ! -e "$venv/made" ] || ! "$venv/bin/python" -c '' 2>/dev/null; then
    "${PYTHON:-python3}" -m venv "$venv"
    "$venv/bin/python" -m pip install --quiet 'pip>=25.1' # for dependency groups
    touch "$venv/made"
  fi
  export PATH="$venv/bin:$PATH"
}

# usage: prepare [EXTRAS [GROUP...]], with extras and dependency groups from pyproject.toml
prepare() {
  local extras=${1:+[$1]} groups=() group stamp
  for group in "${@:2}"; do groups+=(--group "$group"); done
  make_venv
  # Building takes a minute, so it is skipped while its inputs stay the same.
  stamp=$venv/built-$(find pyproject.toml setup.py csrc pu_svm/*.pyx pu_svm/*.pxi -type f \
    -exec cat {} + | cksum | cut -d ' ' -f 1)
  if grep -qs "^$*" "$stamp" && python -c 'import pu_svm._core' 2>/dev/null; then return; fi
  echo "Building pu_svm into .venv ..." >&2
  rm -f "$venv"/built-*
  python -m pip install --quiet --editable ".$extras" ${groups[@]+"${groups[@]}"}
  echo "$*" >"$stamp"
}
