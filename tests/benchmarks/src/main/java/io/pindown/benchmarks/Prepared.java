package io.pindown.benchmarks;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.Serializable;
import java.util.HexFormat;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;

/**
 * Lets JMH time a lambda, so that a suite needs no class of its own. The indirect call takes under
 * a nanosecond, so operations of tens of nanoseconds have benchmark methods instead.
 */
@State(Scope.Benchmark)
@SuppressWarnings("NullAway.Init")
public class Prepared {
  /** Makes what an operation needs. Nothing is closed: the JVM ends after the measurement. */
  interface Fixture extends Serializable {
    Operation prepare() throws Throwable;
  }

  /** It must have effects that the compiler cannot remove. */
  interface Operation {
    void run() throws Throwable;
  }

  @Param("")
  public String fixture;

  private Operation operation;

  static String encode(Fixture fixture) throws IOException {
    var bytes = new ByteArrayOutputStream();
    try (var out = new ObjectOutputStream(bytes)) {
      out.writeObject(fixture);
    }
    return HexFormat.of().formatHex(bytes.toByteArray());
  }

  @Setup
  public void prepare() throws Throwable {
    var in = new ObjectInputStream(new ByteArrayInputStream(HexFormat.of().parseHex(fixture)));
    operation = ((Fixture) in.readObject()).prepare();
  }

  @Benchmark
  public void run() throws Throwable {
    operation.run();
  }
}
