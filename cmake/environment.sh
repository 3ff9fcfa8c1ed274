# Makes and enters the package environment. Sourced by ./dev.
#
# The environment and the compiler cache live in the user's cache folder, where
# every checkout finds them.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/onnx-compile

# Prints the package manager to use, and downloads micromamba if there is none.
package_manager() {
  local name platform
  for name in micromamba mamba conda "$cache/bin/micromamba"; do
    command -v "$name" && return
  done
  platform=linux-$(uname -m | sed s/x86_64/64/)
  mkdir -p "$cache/bin"
  curl --fail --location --silent --show-error --output "$cache/bin/micromamba.part" \
    "${MICROMAMBA_URL:-https://github.com/mamba-org/micromamba-releases/releases/latest/download/micromamba-$platform}" ||
    { echo "dev: cannot download micromamba; put micromamba, mamba or conda on PATH" >&2 && return 1; }
  chmod +x "$cache/bin/micromamba.part"
  mv "$cache/bin/micromamba.part" "$cache/bin/micromamba"
  echo "$cache/bin/micromamba"
}

# Each version of the file gets a folder of its own, so that checkouts at
# different commits do not undo each other's packages.
enter_environment() {
  local file=$1 manager prefix
  prefix=$cache/env-$(sha256sum <"$file" | cut -c 1-12)
  if [ ! -f "$prefix/.complete" ]; then
    mkdir -p "$cache"
    (
      flock 9
      [ ! -f "$prefix/.complete" ] || exit 0
      manager=$(package_manager)
      echo "dev: installing packages into $prefix"
      rm -rf "$prefix"
      "$manager" env create --yes --quiet --prefix "$prefix" --file "$file"
      touch "$prefix/.complete"
    ) >&2 9>"$cache/lock"
  fi
  export CONDA_PREFIX=$prefix PATH=$prefix/bin:$PATH
  export CCACHE_DIR=${CCACHE_DIR:-$cache/ccache}
}

# Prints the interpreter of a virtual environment that has these requirements.
# Environments that differ in the second argument are kept apart.
python_with() {
  local prefix
  prefix=$cache/venv-$(printf %s "${2:-}" | cat "$1" - | sha256sum | cut -c 1-12)
  if [ ! -f "$prefix/.complete" ]; then
    echo "dev: installing $1 into $prefix" >&2
    python -m venv --clear "$prefix" >&2 &&
      "$prefix/bin/pip" install --quiet --requirement "$1" >&2 || return
    touch "$prefix/.complete"
  fi
  echo "$prefix/bin/python"
}
