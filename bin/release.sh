# shellcheck shell=bash
# Sourced by the scripts that build Pindown away from the checkout, or build on its packages.

# shellcheck source=bin/build.sh
. "$(dirname "${BASH_SOURCE[0]}")/build.sh"

# separate_repository FOLDER: makes a local Maven repository that shares the user's downloads but
# has no Pindown. Two builds may have the same version, so each is installed into one of its own.
separate_repository() {
  local entry name
  mkdir -p "$1/io"
  for entry in "$HOME"/.m2/repository/{*,io/*}; do
    name=${entry#"$HOME"/.m2/repository/}
    [ ! -e "$entry" ] || [ "$name" = io ] || [ "$name" = io/pindown ] || ln -s "$entry" "$1/$name"
  done
}

# install_libraries TREE REPOSITORY: builds the tree's libraries and archetype, and installs them.
install_libraries() {
  local modules
  modules=$(published_modules "$1" && module_folder "$1" archetype) &&
    separate_repository "$2" &&
    (cd "$1" && "$ROOT/bin/mvn" -B -ntp -q -T 1C -Dmaven.repo.local="$2" -Dmaven.test.skip \
      -pl "${modules//$'\n'/,}" -am install)
}

# build_commit COMMIT: sets BUILD to a folder with the commit's sources in tree/ and its packages in
# repository/. The folder is kept under target/, so that a commit is built only once.
build_commit() {
  local commit
  commit=$(git -C "$ROOT" rev-parse --verify "$1^{commit}") || return
  BUILD=$ROOT/target/commits/$commit
  [ ! -e "$BUILD/built" ] || return 0
  echo "Building $1." >&2
  rm -rf "$BUILD" && mkdir -p "$BUILD/tree" &&
    git -C "$ROOT" archive "$commit" | tar -x -C "$BUILD/tree" &&
    install_libraries "$BUILD/tree" "$BUILD/repository" && touch "$BUILD/built"
}

# generate_driver TREE REPOSITORY GOAL...: generates acme-driver in the current folder from the
# archetype that the tree installed in the repository, and runs Maven's goals on it there. If
# DATA_PATH is set, it is the driver with a data path of its own.
generate_driver() {
  local maven=("$ROOT/bin/mvn" -B -ntp -q -Dmaven.repo.local="$2")
  "${maven[@]}" org.apache.maven.plugins:maven-archetype-plugin:3.4.1:generate -DarchetypeCatalog=internal \
    -DarchetypeGroupId=io.pindown -DarchetypeArtifactId=pindown-archetype -DarchetypeVersion="$(project_version "$1")" \
    -DgroupId=com.example -DartifactId=acme-driver -Dversion=1.0 -Dpackage=com.example.acme -DdriverName=acme \
    ${DATA_PATH:+-DdataPath=true} &&
    "${maven[@]}" -f acme-driver/pom.xml "${@:3}"
}
