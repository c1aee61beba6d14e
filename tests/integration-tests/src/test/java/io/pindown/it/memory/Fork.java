package io.pindown.it.memory;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.testsupport.CFixtures;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.SymbolLookup;
import java.nio.file.Path;

/** A child of a real {@code fork}, which {@code ProcessBuilder} does not make. */
@SuppressWarnings("restricted")
final class Fork implements AutoCloseable {
  private final int pid;

  /** Starts a child that shares this process's pages until it is closed. */
  Fork() {
    pid = call("start_child", FunctionDescriptor.of(JAVA_INT));
    assertThat(pid).as("the child's pid").isPositive();
  }

  static boolean childCanRead(long address) {
    int faults = call("child_faults_at", FunctionDescriptor.of(JAVA_INT, JAVA_LONG), address);
    assertThat(faults).as("the child's exit code").isBetween(0, 1);
    return faults == 0;
  }

  @Override
  public void close() {
    assertThat(call("end_child", FunctionDescriptor.of(JAVA_INT, JAVA_INT), pid)).isZero();
  }

  private static int call(String name, FunctionDescriptor type, Object... arguments) {
    Path library = CFixtures.build("src/test/c/fork_child.c", "-shared");
    var function = SymbolLookup.libraryLookup(library, Arena.global()).findOrThrow(name);
    try {
      return (int)
          Linker.nativeLinker().downcallHandle(function, type).invokeWithArguments(arguments);
    } catch (Throwable e) {
      throw new AssertionError(e);
    }
  }
}
