# shellcheck shell=bash
# Runs Spark from Maven's jars. Sourced, after bin/build.sh, by the plugin's tests and benchmark.

MODULE=$ROOT/integrations/spark
SPARK_VERSION=$(sed -n 's|.*<spark.version>\(.*\)</spark.version>.*|\1|p' "$MODULE/pom.xml")
PLUGIN_JAR=$MODULE/target/pindown-spark-$(project_version "$ROOT")-all.jar

spark_maven() {
  "$ROOT/bin/mvn" -B -ntp -q -f "$ROOT/pom.xml" -Pspark -pl integrations/spark -am "$@" >&2
}

# Packages the plugin against the oldest Spark, unless it is up to date, and fetches SPARK_VERSION.
build_plugin() {
  install_packages util-linux
  if ! is_fresh "$PLUGIN_JAR" integrations/spark ||
    [ -n "$(find "$MODULE/src/test" -newer "$PLUGIN_JAR" -print -quit)" ]; then
    spark_maven -DskipTests package
  fi
  [ "$MODULE/target/classpath-$SPARK_VERSION" -nt "$MODULE/pom.xml" ] ||
    spark_maven -Dspark.version="$SPARK_VERSION" -Dmaven.main.skip compile dependency:build-classpath \
      -DexcludeGroupIds=io.pindown -Dmdep.outputFile="target/classpath-$SPARK_VERSION"
}

# spark_java ARGUMENT...: runs a driver that has Pindown only from the self-contained jar.
spark_java() {
  local package opens=()
  for package in java.lang java.lang.invoke java.io java.net java.nio java.util java.util.concurrent \
    sun.nio.ch sun.util.calendar; do
    opens+=("--add-opens=java.base/$package=ALL-UNNAMED")
  done
  # Executors get their jars from the driver's class path, and log to work/APPLICATION/N/stderr here.
  export SPARK_HOME=$MODULE/target/spark-home
  export SPARK_SCALA_VERSION=2.13 SPARK_LOCAL_IP=127.0.0.1 SPARK_LOCAL_HOSTNAME=127.0.0.1
  rm -rf "$SPARK_HOME" && mkdir -p "$SPARK_HOME/jars" && cd "$SPARK_HOME" || return
  "$JAVA_HOME/bin/java" "${opens[@]}" --enable-native-access=ALL-UNNAMED --sun-misc-unsafe-memory-access=allow \
    -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -Dspark.test.home="$SPARK_HOME" -Dpindown.spark.jar="$PLUGIN_JAR" \
    -cp "$MODULE/target/test-classes:$ROOT/tests/test-support/target/classes:$PLUGIN_JAR:$(cat "$MODULE/target/classpath-$SPARK_VERSION")" \
    "$@"
}
