package io.pindown.spark;

import static org.assertj.core.api.Assertions.assertThat;

import com.codahale.metrics.Gauge;
import java.io.File;
import java.io.IOException;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeoutException;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.JavaFutureAction;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.SparkSession;
import scala.Tuple2;

/**
 * A Spark application with its driver in this JVM and two executor JVMs, all on loopback. The
 * script {@code check} sets the environment that it needs.
 */
final class Cluster implements AutoCloseable {
  static final String PLUGIN = "spark.shuffle.manager=io.pindown.spark.PindownShuffleManager";
  static final String OVER_TCP = "spark.pindown.device=fabric:tcp";
  static final String TWO_EXECUTORS = "local-cluster[2,1,1024]";

  /** The self-contained jar. Executors then get Pindown from it alone, as with {@code --jars}. */
  private static final String JAR = System.getProperty("pindown.spark.jar");

  final SparkSession session;
  final JavaSparkContext context;
  final Traffic traffic = new Traffic();

  /** Starts the application, with settings as {@code key=value}, and waits for its executors. */
  Cluster(String master, String... settings) {
    SparkConf conf = configure(new SparkConf(false), settings).setMaster(master).setAppName("test");
    session = SparkSession.builder().config(conf).getOrCreate();
    context = JavaSparkContext.fromSparkContext(session.sparkContext());
    context.sc().addSparkListener(traffic);
    if (master.startsWith("local-cluster")) {
      try {
        // The driver is in the list too.
        Eventually.until(() -> context.sc().statusTracker().getExecutorInfos().length == 3);
      } catch (AssertionError e) {
        close(); // Or the next test would be given this application.
        throw new AssertionError("The executors did not start; see their logs in SPARK_HOME.", e);
      }
    }
  }

  static SparkConf configure(SparkConf conf, String... settings) {
    String classPath =
        Stream.of(System.getProperty("java.class.path").split(File.pathSeparator, -1))
            .filter(entry -> !entry.equals(JAR))
            .collect(Collectors.joining(File.pathSeparator));
    conf.set("spark.ui.enabled", "false")
        .set("spark.driver.host", "127.0.0.1")
        .set("spark.driver.bindAddress", "127.0.0.1")
        // Otherwise executors of one host read each other's files, and nothing is fetched.
        .set("spark.shuffle.readHostLocalDisk", "false")
        .set("spark.executor.cores", "1")
        .set("spark.executor.memory", "1g")
        .set("spark.executor.extraClassPath", classPath)
        .set("spark.executor.extraJavaOptions", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")
        .set("spark.locality.wait", "0");
    if (JAR != null) {
      conf.set("spark.jars", JAR);
    }
    for (String setting : settings) {
      String[] parts = setting.split("=", 2);
      conf.set(parts[0], parts[1]);
    }
    return conf;
  }

  /** Returns the setting that starts executors through this command, such as {@code prlimit}. */
  static String launchedThrough(String command, Path folder) throws IOException {
    Path java = Files.createDirectories(folder.resolve("bin")).resolve("java");
    Files.writeString(
        java,
        "#!/bin/sh\nexec %s '%s/bin/java' \"$@\"\n"
            .formatted(command, System.getProperty("java.home")));
    Files.setPosixFilePermissions(java, PosixFilePermissions.fromString("rwx------"));
    return "spark.executorEnv.JAVA_HOME=" + folder;
  }

  interface Probe<T> extends Callable<T>, Serializable {}

  /** Runs the probe on both executors, and returns its results by executor id. */
  <T> Map<String, T> onExecutors(Probe<T> probe) {
    Map<String, T> results = new HashMap<>();
    Eventually.passes(() -> {
      context
          .parallelize(List.of(0, 1), 2)
          .map(_ -> new Tuple2<>(SparkEnv.get().executorId(), probe.call()))
          .collect()
          .forEach(result -> results.put(result._1(), result._2()));
      assertThat(results).hasSize(2);
    });
    return results;
  }

  /** Runs a job while a task keeps this executor's one core busy, so that it goes to the other. */
  <T> T whileBusy(String executorId, Path folder, Callable<T> job) throws Exception {
    File busy = folder.resolve("busy").toFile();
    JavaFutureAction<Void> blocker;
    do {
      blocker =
          context
              .parallelize(List.of(0, 1), 2)
              .foreachAsync(_ -> {
                if (SparkEnv.get().executorId().equals(executorId) && busy.createNewFile()) {
                  Eventually.until(() -> !busy.exists());
                }
              });
      JavaFutureAction<Void> started = blocker;
      Eventually.until(() -> busy.exists() || started.isDone());
    } while (!busy.exists());
    try {
      return job.call();
    } finally {
      Files.delete(busy.toPath());
      blocker.get();
    }
  }

  /** Returns the sum over the executors of one metric of the source {@code pindown}. */
  long metric(String name) {
    return onExecutors(() -> localMetric(name)).values().stream().mapToLong(each -> each).sum();
  }

  /** Reads a metric as a sink of Spark's metrics system would, on an executor. */
  static long localMetric(String name) {
    var registry =
        SparkEnv.get().metricsSystem().getSourcesByName("pindown").head().metricRegistry();
    return registry.getMetrics().get(name) instanceof Gauge<?> gauge
        ? (Long) gauge.getValue()
        : registry.getCounters().get(name).getCount();
  }

  /** Returns what has been fetched since the last call. */
  Traffic.Totals takeTraffic() {
    try {
      context.sc().listenerBus().waitUntilEmpty(Eventually.PATIENCE.toMillis());
    } catch (TimeoutException e) {
      throw new AssertionError(e);
    }
    return traffic.take();
  }

  /** Ends an executor's process with no warning, and waits until it is gone. */
  void kill(String executorId) {
    long pid = onExecutors(() -> ProcessHandle.current().pid()).get(executorId);
    ProcessHandle executor =
        ProcessHandle.current().descendants().filter(p -> p.pid() == pid).findAny().orElseThrow();
    executor.destroyForcibly();
    executor.onExit().join();
  }

  @Override
  public void close() {
    session.stop();
    SparkSession.clearActiveSession();
    SparkSession.clearDefaultSession();
  }
}
