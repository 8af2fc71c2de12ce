# shellcheck shell=bash
# Sourced by the set-up scripts, from the repository's root.

if ! micromamba=$(command -v micromamba); then
  micromamba=.bootstrap/micromamba/bin/micromamba
  [[ -x $micromamba ]] || scripts/bootstrap.sh
  export MAMBA_ROOT_PREFIX=$PWD/.bootstrap/cache
fi

# conda_install PREFIX ARGUMENTS... installs from conda-forge.
conda_install() {
  local prefix=$PWD/$1
  shift
  # With this file, `install` serves a new environment, an old one and a half-made one alike.
  mkdir -p "$prefix/conda-meta"
  touch "$prefix/conda-meta/history"
  "$micromamba" install --yes --quiet --prefix "$prefix" --channel conda-forge "$@"
}

# pip_install ARGUMENTS... installs into .env/.
pip_install() {
  # Out of pip's sight, the CPU build of PyTorch and its dependencies satisfy no requirement.
  # setup-tests.sh brings it back.
  rm -f .env/lib/python*/site-packages/cpu-torch.pth
  .env/bin/python -I -m pip install --quiet --root-user-action=ignore "$@"
}
