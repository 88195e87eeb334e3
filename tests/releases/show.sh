# Sourced by the shell programs. README.md explains the three rules.
set -euo pipefail

# usage: same|near|shape json|csv|tsv|text COMMAND...
same() { section same "$@"; }
near() { section near "$@"; }
shape() { section shape "$@"; }

section() {
  echo "== ${*//$'\n'/}"
  # Without its indentation, JSON is half the size.
  if [[ $2 == json ]]; then "${@:3}" | tr -d '\n' | tr -s ' ' && echo; else "${@:3}"; fi
}

# For output meant for people: the exit status, and whether there was a result or an error message.
ends() {
  local status=0
  echo "== same text $*"
  "$@" >.stdout 2>.stderr || status=$?
  echo "status $status"
  [[ ! -s .stdout ]] || echo "with output"
  [[ ! -s .stderr || ($status == 0 && ! " $* " =~ \ (-q|--quiet)\ ) ]] || echo "with a message"
}
