# Sourced by the other scripts: makes .venv if need be, and builds pu_svm into it.
# usage: prepare [EXTRAS [GROUP...]], with extras and dependency groups from pyproject.toml

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

prepare() {
  local extras=${1:+[$1]} groups=() group
  for group in "${@:2}"; do groups+=(--group "$group"); done
  cd "$root"
  if ! .venv/bin/python -m pip --version >/dev/null 2>&1; then
    "${PYTHON:-python3}" -m venv --clear .venv
  fi
  export PATH="$root/.venv/bin:$PATH"
  # Building takes a minute, so it is skipped while its inputs stay the same.
  local stamp
  stamp=.venv/built-$({
    echo "$@"
    find pyproject.toml setup.py csrc pu_svm/*.pyx pu_svm/*.pxi -type f -exec cat {} + 2>/dev/null || true
  } | cksum | cut -d ' ' -f 1)
  if [ -e "$stamp" ] && python -c 'import pu_svm._core' 2>/dev/null; then return; fi
  echo "Building pu_svm into .venv ..." >&2
  rm -f .venv/built-*
  python -m pip install --quiet 'pip>=25.1'
  python -m pip install --quiet --editable ".$extras" ${groups[@]+"${groups[@]}"}
  touch "$stamp"
}
