package io.pindown.testsupport;

import static org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder.request;

import java.io.File;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import org.junit.platform.engine.DiscoverySelector;
import org.junit.platform.engine.FilterResult;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.TestExecutionResult.Status;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.engine.support.descriptor.MethodSource;
import org.junit.platform.launcher.Launcher;
import org.junit.platform.launcher.LauncherDiscoveryRequest;
import org.junit.platform.launcher.PostDiscoveryFilter;
import org.junit.platform.launcher.TagFilter;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.TestPlan;
import org.junit.platform.launcher.core.LauncherFactory;

/**
 * Runs tagged tests without Maven, for {@code bin/guest-tests}: {@code list TAG FILTER FOLDER}
 * prints the classes that have such tests, and {@code run TAG FILTER CLASS...} runs them. Runs that
 * are given one folder in {@code GUEST_CLAIMS} share the classes out between them.
 */
public final class TestMain {
  private TestMain() {}

  /** Exits with 0 only if some test matched and none failed. */
  public static void main(String[] arguments) {
    String tag = arguments[1];
    Pattern filter = Pattern.compile(arguments[2]);
    List<String> rest = Arrays.asList(arguments).subList(3, arguments.length);
    boolean good =
        arguments[0].equals("list")
            ? list(tag, filter, Path.of(rest.getFirst()))
            : run(tag, filter, rest);
    System.exit(good ? 0 : 1);
  }

  private static boolean list(String tag, Pattern filter, Path folder) {
    var roots = DiscoverySelectors.selectClasspathRoots(Set.of(folder.toAbsolutePath()));
    TestPlan plan = LauncherFactory.create().discover(select(tag, filter, roots));
    List<String> classes =
        plan.getRoots().stream()
            .flatMap(engine -> plan.getChildren(engine).stream())
            .map(TestIdentifier::getLegacyReportingName)
            // The slowest class is near the end of the alphabet, and should not start last.
            .sorted(Comparator.reverseOrder())
            .toList();
    classes.forEach(System.out::println);
    if (classes.isEmpty()) {
      System.err.println("No test tagged '" + tag + "' matches '" + filter + "'.");
    }
    return !classes.isEmpty();
  }

  private static boolean run(String tag, Pattern filter, List<String> classes) {
    Printer printer = new Printer();
    Launcher launcher = LauncherFactory.create();
    String claims = System.getenv("GUEST_CLAIMS");
    for (String name : classes) {
      // Making a folder succeeds in only one of the guests.
      if (claims == null || new File(claims, name).mkdir()) {
        launcher.execute(
            select(tag, filter, List.of(DiscoverySelectors.selectClass(name))), printer);
      }
    }
    String skipped = printer.skipped == 0 ? "" : ", " + printer.skipped + " skipped";
    System.out.println(printer.passed + " passed, " + printer.failed + " failed" + skipped);
    return printer.failed == 0 && (printer.passed > 0 || claims != null);
  }

  private static LauncherDiscoveryRequest select(
      String tag, Pattern filter, List<? extends DiscoverySelector> selectors) {
    PostDiscoveryFilter byName =
        test ->
            FilterResult.includedIf(
                !(test.getSource().orElse(null) instanceof MethodSource method)
                    || filter.matcher(name(method)).find());
    return request()
        .selectors(selectors)
        .filters(TagFilter.includeTags(tag), byName)
        .configurationParameter("junit.jupiter.execution.timeout.default", "3 m")
        .build();
  }

  private static String name(MethodSource method) {
    return method.getClassName() + "#" + method.getMethodName();
  }

  private static final class Printer implements TestExecutionListener {
    private final Map<TestIdentifier, Long> started = new HashMap<>();
    private int passed;
    private int failed;
    private int skipped;

    @Override
    public void executionStarted(TestIdentifier test) {
      started.put(test, System.nanoTime());
    }

    @Override
    public void executionSkipped(TestIdentifier test, String reason) {
      skipped++;
      print("skipped", test, reason);
    }

    @Override
    public void executionFinished(TestIdentifier test, TestExecutionResult result) {
      String time = "%.1f s".formatted((System.nanoTime() - started.getOrDefault(test, 0L)) / 1e9);
      if (result.getStatus() == Status.ABORTED) {
        executionSkipped(test, result.getThrowable().map(Throwable::getMessage).orElse(""));
      } else if (result.getStatus() == Status.FAILED) {
        failed++;
        print("FAILED", test, time);
        result.getThrowable().ifPresent(thrown -> thrown.printStackTrace(System.out));
      } else if (test.isTest()) {
        passed++;
        print("passed", test, time);
      }
    }

    private static void print(String verdict, TestIdentifier test, String detail) {
      String owner =
          test.getSource().orElse(null) instanceof MethodSource method
              ? method.getJavaClass().getSimpleName() + "#"
              : "";
      boolean dynamic = test.getUniqueIdObject().getLastSegment().getType().equals("dynamic-test");
      String name = dynamic ? test.getDisplayName() : test.getLegacyReportingName();
      System.out.printf("%-8s%s%s (%s)%n", verdict, owner, name, detail);
    }
  }
}
