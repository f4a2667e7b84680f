# Sourced by the other scripts: makes a virtual environment if need be, and builds pu_svm into it.
# If PU_SVM_WHEEL names a wheel of this checkout, its compiled core is used, and nothing is built.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/.venv
[ -z "${PU_SVM_WHEEL:-}" ] || venv=$root/build/from-wheel

make_venv() {
  cd "$root"
  if [ ! -e "$venv/made" ] || ! "$venv/bin/python" -c '' 2>/dev/null; then
    "${PYTHON:-python3}" -m venv "$venv"
    "$venv/bin/python" -m pip install --quiet 'pip>=25.1' # for dependency groups
    touch "$venv/made"
  fi
  export PATH="$venv/bin:$PATH"
}

# The wheel brings the dependencies and the core. The Python code that runs is the checkout's.
install_wheel() {
  python -m pip install --quiet "$@"
  python -m pip install --quiet --force-reinstall --no-deps "$PU_SVM_WHEEL"
  install "$venv"/lib/python*/site-packages/pu_svm/_core.*.so pu_svm/
}

# usage: prepare [EXTRAS [GROUP...]], with extras and dependency groups from pyproject.toml
prepare() {
  local extras=${1:+[$1]} groups=() group stamp
  for group in "${@:2}"; do groups+=(--group "$group"); done
  make_venv
  [ -z "${PU_SVM_WHEEL:-}" ] || export PYTHONPATH=$root
  # Building takes a minute, so it is skipped while its inputs stay the same.
  stamp=$venv/built-$(find pyproject.toml setup.py csrc pu_svm/*.pyx pu_svm/*.pxi -type f \
    -exec cat {} + | cksum | cut -d ' ' -f 1)
  if grep -qs "^$*" "$stamp" && python -c 'import pu_svm._core' 2>/dev/null; then return; fi
  echo "Installing pu_svm into ${venv#"$root"/} ..." >&2
  rm -f "$venv"/built-*
  if [ -n "${PU_SVM_WHEEL:-}" ]; then
    install_wheel "$PU_SVM_WHEEL$extras" ${groups[@]+"${groups[@]}"}
  else
    python -m pip install --quiet --editable ".$extras" ${groups[@]+"${groups[@]}"}
  fi
  echo "$*" >"$stamp"
}
