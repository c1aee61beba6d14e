package io.pindown.testsupport;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Command lines for a JVM on this one's class path, to hand to {@link Command#run}. */
public final class ChildJvm {
  private ChildJvm() {}

  /** Returns the command that runs a main class with native access. */
  public static List<String> of(Class<?> main, String... arguments) {
    return of(List.of("--enable-native-access=ALL-UNNAMED"), main, arguments);
  }

  /** Returns the command that runs a main class with these JVM options. */
  public static List<String> of(List<String> options, Class<?> main, String... arguments) {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(List.of("-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"));
    command.addAll(options);
    command.addAll(List.of("-cp", System.getProperty("java.class.path"), main.getName()));
    command.addAll(List.of(arguments));
    return command;
  }

  /**
   * Wraps a command to run as the user nobody under a memlock limit. It keeps only the right to
   * read files, since the class path may be in root's home.
   */
  public static List<String> unprivileged(long memlockBytes, List<String> command) {
    Facilities.requirePrivileges();
    Facilities.requireProgram("setpriv");
    List<String> wrapped = new ArrayList<>(List.of("prlimit", "--memlock=" + memlockBytes));
    wrapped.addAll(List.of("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"));
    wrapped.addAll(List.of("--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"));
    wrapped.addAll(command);
    return wrapped;
  }
}
