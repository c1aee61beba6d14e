package io.pindown.testsupport;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * Runs Jazzer, which the module must have as a test dependency, in a JVM with capped memory. The
 * run is seeded and short, unless the property {@code pindown.fuzz.seconds} gives it a length.
 */
public final class Fuzzer {
  private static final int QUICK_RUNS = 20_000;

  private Fuzzer() {}

  /**
   * Fails if an input makes the target throw, hang or use much memory.
   *
   * @param target a public class with {@code public static void fuzzerTestOneInput(byte[])}
   * @param seeds inputs to start from
   * @param folder an empty folder for the corpus. An input that fails is shown in the message.
   */
  public static void run(Class<?> target, List<byte[]> seeds, Path folder)
      throws IOException, ClassNotFoundException {
    run(target, seeds, folder, QUICK_RUNS);
  }

  /** The same for a slow target, whose short run tries only so many inputs. */
  public static void run(Class<?> target, List<byte[]> seeds, Path folder, int quickRuns)
      throws IOException, ClassNotFoundException {
    Path corpus = Files.createDirectory(folder.resolve("corpus"));
    for (int index = 0; index < seeds.size(); index++) {
      Files.write(corpus.resolve("seed" + index), seeds.get(index));
    }
    int seconds = Integer.getInteger("pindown.fuzz.seconds", 0);
    List<String> command =
        new ArrayList<>(
            ChildJvm.of(
                List.of(
                    "--enable-native-access=ALL-UNNAMED",
                    "-XX:+EnableDynamicAgentLoading",
                    "-Xmx128m",
                    "-XX:MaxDirectMemorySize=128m"),
                Class.forName("com.code_intelligence.jazzer.Jazzer"),
                "--target_class=" + target.getName(),
                "--instrumentation_includes=io.pindown.**",
                "--custom_hook_includes=io.pindown.**",
                "--reproducer_path=" + folder,
                "-artifact_prefix=" + folder + "/",
                "-rss_limit_mb=1024",
                "-timeout=60",
                "-max_len=16384",
                corpus.toString()));
    command.addAll(
        seconds > 0
            ? List.of("-max_total_time=" + seconds)
            : List.of("-seed=1", "-runs=" + quickRuns));
    Command ran = Command.run(command, Map.of(), Duration.ofSeconds(seconds + 240L));
    String log = ran.output();

    assertEquals(0, ran.exitCode(), () -> log.replaceAll("(?m)^(INFO|#\\d).*\n", ""));
    // Without coverage of the target, Jazzer would only guess.
    assertTrue(log.contains("Instrumented " + target.getName()) && log.contains("DONE"), log);
    if (seconds > 0) {
      log.lines().filter(line -> line.contains("DONE")).forEach(System.out::println);
    }
  }
}
