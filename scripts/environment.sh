# Sourced by the other scripts: makes a virtual environment if need be, and builds pu_svm into it.
# If PU_SVM_WHEEL names a wheel of this checkout, its compiled core is used, and nothing is built.
# A script may set `venv` and `pins` to its own before it calls these functions.

[ -z "${PU_SVM_WHEEL:-}" ] || PU_SVM_WHEEL=$(realpath "$PU_SVM_WHEEL")
cd "$(dirname "${BASH_SOURCE[0]}")/.."
root=$PWD
pins=$root/constraints.txt
venv=$root/.venv
[ -z "${PU_SVM_WHEEL:-}" ] || venv=$root/build/from-wheel

make_venv() {
  "$venv/bin/python" -c 'import pip' 2>/dev/null || "${PYTHON:-python3}" -m venv "$venv"
  export PATH="$venv/bin:$PATH"
}

pip_install() {
  python -m pip install --quiet --constraint "$pins" 'pip>=25.3' # for --build-constraint
  python -m pip install --quiet --constraint "$pins" --build-constraint "$pins" "$@"
}

# usage: prepare [EXTRAS [GROUP...]], with extras and dependency groups from pyproject.toml
prepare() {
  local extras=${1:+[$1]} group stamp
  local requirements=(--editable ".$extras")
  [ -z "${PU_SVM_WHEEL:-}" ] || requirements=("$PU_SVM_WHEEL$extras")
  for group in "${@:2}"; do requirements+=(--group "$group"); done
  make_venv

  # Building takes a minute, so it is skipped while its inputs stay the same.
  stamp=$venv/built-$(checksum_of_inputs)
  if ! grep -qs "^$*" "$stamp" || ! has_core; then
    echo "Installing pu_svm into ${venv#"$root"/} ..." >&2
    rm -f "$venv"/built-*
    python -m pip uninstall -qq --yes pu_svm # or pip would keep a wheel of the same version
    PYTHONWARNINGS='ignore:Editable installation' pip_install "${requirements[@]}"
    echo "$*" >"$stamp"
  fi
  [ -z "${PU_SVM_WHEEL:-}" ] || use_core_of_wheel
}

checksum_of_inputs() {
  {
    cat "$pins" pyproject.toml setup.py pu_svm/*.pyx pu_svm/*.pxi
    find csrc -type f -exec cat {} +
    [ -z "${PU_SVM_WHEEL:-}" ] || cat "$PU_SVM_WHEEL"
  } | cksum | cut -d ' ' -f 1
}

# Isolated mode finds the copy that is installed, whatever the current folder.
has_core() {
  python -I -c 'import pu_svm._core' 2>/dev/null
}

# The wheel brings the dependencies and the core. The Python code that runs is the checkout's.
use_core_of_wheel() {
  rm -f pu_svm/_core.*.so # a core that is named for one version of Python would be imported first
  install "$venv"/lib/python*/site-packages/pu_svm/_core.*.so pu_svm/
  export PYTHONPATH=$root
}

show_versions() {
  python --version
  python -m pip freeze | grep -E '^(numpy|scipy|scikit-learn)=='
}

run_tests() {
  # Many tests start a process, which would compile the package anew under PYTHONDONTWRITEBYTECODE.
  python -m compileall -q pu_svm
  python -m pytest --numprocesses=auto --maxprocesses=4 --quiet "$@"
}
