# shellcheck shell=bash
# Sourced by the scripts of the repository. Sets ROOT to the checkout.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=bin/jdk.sh
. "$ROOT/bin/jdk.sh"

# The unpacked archive of the command, and a file as old as the start of the build that made it.
DISTRIBUTION=$ROOT/cli/target/pindown/pindown
BUILT=$ROOT/target/command-built

# Sets MAVEN to Maven's launcher.
find_maven() {
  for MAVEN in "$(type -P mvn)" {"${MAVEN_HOME:-}","${M2_HOME:-}",/usr/share/maven,/opt/maven}/bin/mvn \
    "${HOME:-}"/.sdkman/candidates/maven/current/bin/mvn; do
    [ -x "$MAVEN" ] && ! [ "$MAVEN" -ef "$ROOT/bin/mvn" ] && return
  done
  cat >&2 <<'TEXT'
Pindown builds with Maven 3.8 or later, and mvn is neither on the path nor in MAVEN_HOME. Install it:
  Debian, Ubuntu      sudo apt-get install maven
  Fedora, RHEL        sudo dnf install maven
  macOS               brew install maven
  anywhere            https://maven.apache.org/install.html
TEXT
  return 1
}

# is_fresh STAMP MODULE: succeeds if nothing that can go into the module has changed since the file
# STAMP did. That is every pom and main source outside tests/, and for a module inside it, those
# there and its own tests too. Folders count, since only they show that a file was deleted.
is_fresh() {
  local stamp=$1 skipped=./tests own=./$2/src/main
  [[ $2 != tests/* ]] || skipped=./target own=./$2/src
  [[ $stamp == /* ]] || stamp=$PWD/$stamp
  [ -e "$stamp" ] && [ -z "$(cd "$ROOT" && find . \( -name target -o -name '.?*' -o -path "$skipped" \) -prune -o \
    \( -name pom.xml -o -path '*/src/main*' -o -path "$own*" \) -newer "$stamp" -print -quit 2>/dev/null)" ]
}

# Succeeds if nothing that goes into the command has changed since it was built.
command_is_fresh() {
  [ -e "$BUILT" ] && [ -x "$DISTRIBUTION/bin/pindown" ] || return 1
  # Set by a caller that has just looked: in the emulated guest, the search takes many seconds.
  [ -z "${PINDOWN_FRESH:-}" ] || return 0
  ! [ "$ROOT/bin/jdk.sh" -nt "$BUILT" ] && is_fresh "$BUILT" cli
}

# package_command ARGUMENT...: runs a Maven build that packages the command, and notes that it did.
package_command() {
  mkdir -p "${BUILT%/*}" && rm -rf "$BUILT" "$DISTRIBUTION" && touch "$BUILT.new" &&
    (cd "$ROOT" && bin/mvn -B -ntp "$@") && mv "$BUILT.new" "$BUILT"
}

# install_packages NAME...: installs those Debian packages that are missing.
install_packages() {
  local name missing=() root=(env)
  if ! command -v apt-get >/dev/null; then
    echo "This needs Debian's packages ($*), and there is no apt-get here." >&2
    return 1
  fi
  for name in "$@"; do
    [ "$(dpkg-query -W -f '${db:Status-Status}' "$name" 2>/dev/null)" = installed ] || missing+=("$name")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  [ "$(id -u)" = 0 ] || root=(sudo)
  local apt=("${root[@]}" DEBIAN_FRONTEND=noninteractive apt-get -qq -o Acquire::Retries=3 -o DPkg::Lock::Timeout=300)
  echo "Installing ${missing[*]}" >&2
  "${apt[@]}" update || { sleep 10 && "${apt[@]}" update; } || return
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null
}

# modules TREE: prints the folders of the modules that the tree's root pom always builds.
modules() {
  sed -n '1,/<\/modules>/s|.*<module>\(.*\)</module>.*|\1|p' "$1/pom.xml"
}

# module_folder TREE NAME: prints the folder of the module pindown-NAME, whose last part is NAME.
module_folder() {
  modules "$1" | grep -E "(^|/)$2\$"
}

# published_modules TREE: prints the folders of the libraries, which are the modules in the BOM.
published_modules() {
  local module bom
  bom=$(sed -n '/<dependencies>/,$p' "$1/$(module_folder "$1" bom)/pom.xml") || return
  for module in $(modules "$1"); do
    [[ $bom != *"<artifactId>pindown-${module##*/}</artifactId>"* ]] || echo "$module"
  done
}

# project_version TREE: prints the version that the tree builds.
project_version() {
  sed -n 's|^  <version>\(.*\)</version>$|\1|p' "$1/$(module_folder "$1" bom)/pom.xml"
}
