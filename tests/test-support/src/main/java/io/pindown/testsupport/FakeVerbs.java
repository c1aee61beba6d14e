package io.pindown.testsupport;

import static org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder.request;

import java.io.IOException;
import java.io.InputStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.stream.Stream;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.InvocationInterceptor;
import org.junit.jupiter.api.extension.ReflectiveInvocationContext;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.core.LauncherFactory;

/**
 * Runs a test class against a fake libibverbs and a made-up sysfs tree. A process has only one
 * libibverbs, so the class runs once in a child JVM, and each test here reports its result there. A
 * test also fails if it leaves a verbs object behind. Set devices up in tests or {@code BeforeEach}
 * methods, not in field initializers.
 *
 * {@snippet :
 * @RegisterExtension static final FakeVerbs VERBS = new FakeVerbs();
 *
 * @Test
 * void claimsItsOwn() {
 *   FakeDevice card = VERBS.add("ibp3s0").pci(0x15b3, 0x1017).kernelDriver("mlx5_core");
 * }
 * }
 */
public final class FakeVerbs
    implements BeforeAllCallback, AfterEachCallback, InvocationInterceptor {
  private static final boolean IN_CHILD = System.getenv("FAKE_VERBS") != null;

  private static final String SOURCE = "tests/test-support/src/main/resources/fake-verbs.c";

  /** By unique id: a stack trace, or nothing for a test that passed. */
  private final Properties results = new Properties();

  private final List<FakeDevice> devices = new ArrayList<>();

  /** Adds a device, until the end of the test. */
  public FakeDevice add(String name) {
    FakeDevice device = new FakeDevice(deviceFolder().resolve(name));
    devices.add(device);
    return device;
  }

  /**
   * Puts the fake into an empty folder, for a program that the caller starts itself, and returns
   * the environment that the program needs. {@link #add(Path, String)} gives it devices.
   *
   * @param gccFlags how to build a variant, such as {@code -DWITHOUT_DMABUF}
   */
  public static Map<String, String> install(Path folder, String... gccFlags) throws IOException {
    Facilities.require(Files.exists(Path.of("/usr/include/infiniband/verbs.h")), "libibverbs-dev");
    Facilities.require(Files.exists(Path.of("/usr/include/rdma/rdma_cma.h")), "librdmacm-dev");
    String[] flags =
        Stream.concat(Stream.of("-shared", "-pthread"), Stream.of(gccFlags)).toArray(String[]::new);
    Path built = CFixtures.build(Facilities.inCheckout(SOURCE).toString(), flags);
    Path library = Files.copy(built, folder.resolve("libibverbs.so.1"));
    Files.createLink(folder.resolve("libmlx5.so.1"), library);
    Files.createLink(folder.resolve("librdmacm.so.1"), library);
    return Map.of("LD_LIBRARY_PATH", folder.toString(), "SYSFS_PATH", folder.toString());
  }

  /** Adds a device to a fake that was {@linkplain #install installed} in a folder. */
  public static FakeDevice add(Path folder, String name) {
    return new FakeDevice(folder.resolve("class/infiniband").resolve(name));
  }

  /** Runs a class in the child, and writes the results to a file. */
  public static void main(String[] arguments) throws IOException {
    Properties results = new Properties();
    TestExecutionListener recorder =
        new TestExecutionListener() {
          @Override
          public void executionFinished(TestIdentifier test, TestExecutionResult result) {
            StringWriter trace = new StringWriter();
            result
                .getThrowable()
                .ifPresent(thrown -> thrown.printStackTrace(new PrintWriter(trace)));
            results.setProperty(test.getUniqueId(), trace.toString());
            System.out.print(test.isTest() ? "" : trace);
          }
        };
    LauncherFactory.create()
        .execute(
            request().selectors(DiscoverySelectors.selectClass(arguments[0])).build(), recorder);
    try (var out = Files.newOutputStream(Path.of(arguments[1]))) {
      results.store(out, null);
    }
    System.exit(0);
  }

  @Override
  public void beforeAll(ExtensionContext context) throws IOException {
    if (IN_CHILD) {
      return;
    }
    Path folder = Files.createTempDirectory("fake-verbs");
    try {
      Map<String, String> environment = new HashMap<>(install(folder));
      environment.put("FAKE_VERBS", "1");
      Path report = folder.resolve("results");
      String tests = context.getRequiredTestClass().getName();
      List<String> child = ChildJvm.of(FakeVerbs.class, tests, report.toString());
      System.out.print(Command.run(child, environment).succeeded());
      try (InputStream in = Files.newInputStream(report)) {
        results.load(in);
      }
    } finally {
      delete(folder);
    }
  }

  @Override
  public void afterEach(ExtensionContext context) throws IOException {
    if (!devices.isEmpty()) {
      List<String> left = devices.stream().flatMap(each -> each.unreleased().stream()).toList();
      devices.clear();
      delete(deviceFolder());
      if (!left.isEmpty()) {
        throw new AssertionError("Not undone exactly once: " + left);
      }
    }
  }

  @Override
  public void interceptBeforeEachMethod(
      Invocation<Void> invocation,
      ReflectiveInvocationContext<Method> method,
      ExtensionContext context)
      throws Throwable {
    runInChildOnly(invocation);
  }

  @Override
  public void interceptAfterEachMethod(
      Invocation<Void> invocation,
      ReflectiveInvocationContext<Method> method,
      ExtensionContext context)
      throws Throwable {
    runInChildOnly(invocation);
  }

  @Override
  public void interceptTestTemplateMethod(
      Invocation<Void> invocation,
      ReflectiveInvocationContext<Method> method,
      ExtensionContext context)
      throws Throwable {
    interceptTestMethod(invocation, method, context);
  }

  @Override
  public void interceptTestMethod(
      Invocation<Void> invocation,
      ReflectiveInvocationContext<Method> method,
      ExtensionContext context)
      throws Throwable {
    runInChildOnly(invocation);
    String trace = results.getProperty(context.getUniqueId(), "The test did not run.");
    if (!IN_CHILD && !trace.isEmpty()) {
      throw new AssertionError("In the child JVM: " + trace);
    }
  }

  private static void runInChildOnly(Invocation<Void> invocation) throws Throwable {
    if (IN_CHILD) {
      invocation.proceed();
    } else {
      invocation.skip();
    }
  }

  private static Path deviceFolder() {
    if (!IN_CHILD) {
      throw new IllegalStateException("Add devices in a test or a BeforeEach method.");
    }
    return Path.of(System.getenv("SYSFS_PATH"), "class", "infiniband");
  }

  private static void delete(Path folder) throws IOException {
    try (Stream<Path> paths = Files.walk(folder)) {
      for (Path path : paths.sorted(Comparator.reverseOrder()).toList()) {
        Files.delete(path);
      }
    }
  }
}
