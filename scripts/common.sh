# Sourced by the other scripts: enters the checkout, and installs and builds what they need.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
PATH=$PWD/.venv/bin:$PATH
cores=$(nproc)

heading() { printf '\n== %s\n' "$*" >&2; }

# Installs those of the named Debian packages that are missing.
install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian; assuming that these, or their like, are installed: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  heading "Installing ${missing[*]}"
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq -y --no-install-recommends "${missing[@]}"
}

build_packages=(cmake g++ ninja-build pkg-config libboost1.81-dev libcli11-dev libeigen3-dev
  libfast-float-dev libfmt-dev libhwy-dev libre2-dev libutf8proc-dev libxxhash-dev
  nlohmann-json3-dev zlib1g-dev)
test_packages=("${build_packages[@]}" libgmock-dev libgtest-dev librapidcheck-dev)
python_packages=(python3-dev python3-venv)
sanitizer_packages=("${test_packages[@]}" clang-19 libclang-rt-19-dev llvm-19)

# Fills .venv with all that pyproject.toml names but PyTorch, encoders and the oldest versions, and
# points it at python/ and the program.
make_venv() {
  install_packages "${python_packages[@]}"
  [[ -x .venv/bin/pip ]] || python3 -m venv .venv
  cmp -s pyproject.toml .venv/pyproject.toml && return
  heading "Installing Python packages in .venv"
  .venv/bin/python - >.venv/requirements.txt <<'PYTHON'
import pathlib, sysconfig, tomllib

settings = tomllib.loads(pathlib.Path("pyproject.toml").read_text("utf-8"))
groups = [
    settings["build-system"]["requires"],
    settings["project"]["dependencies"],
    *(settings["project"]["optional-dependencies"] | dict.fromkeys(["torch", "encoder", "encoder-train"], [])).values(),
    *(settings["dependency-groups"] | {"oldest": []}).values(),
]
print(*(name for group in groups for name in group if not name.startswith("suitei")), sep="\n")
link = pathlib.Path(sysconfig.get_path("purelib"), "suitei.pth")
link.write_text(f"{pathlib.Path('python').resolve()}\n", "utf-8")
PYTHON
  .venv/bin/pip install --quiet --disable-pip-version-check -r .venv/requirements.txt
  ln -sf ../../build/release/suitei .venv/bin/suitei
  cp pyproject.toml .venv/
}

# Takes CMake options. A first build is a unity build, which is far quicker; later ones keep
# whatever the directory was set to.
configure_release() {
  [[ -f build/release/CMakeCache.txt ]] || set -- -DCMAKE_UNITY_BUILD=ON "$@"
  cmake --preset release "$@" >/dev/null
}

# Builds the core tests with a preset, and runs them.
run_core_tests() {
  cmake --build --preset "$1" --parallel "$cores" -- -k 0
  ctest --preset "$1" --parallel "$cores"
}
