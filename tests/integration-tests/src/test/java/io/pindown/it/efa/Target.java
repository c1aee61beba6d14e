package io.pindown.it.efa;

import io.pindown.Endpoint;
import io.pindown.EndpointAddress;
import io.pindown.EndpointOptions;
import io.pindown.PindownException;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.Transfer;
import io.pindown.testsupport.ChildJvm;
import io.pindown.testsupport.FakeEfa;
import io.pindown.testsupport.RunningProcess;
import java.io.IOException;
import java.util.HexFormat;
import java.util.function.Supplier;

/** A second process on the stand-in, with one region. Its application never polls. */
final class Target implements AutoCloseable {
  static final int LENGTH = 1 << 20;
  static final int SEED = 99;
  static final int RECEIVES = 64;

  private static final String OPTIONS = Host.PATIENT + "&heartbeatMs=0";

  // In the second process: where new endpoints are made, and the last of them.
  private static Host current;
  private static Endpoint latest;

  final RunningProcess process;
  final RemoteRegion region;

  Target() throws IOException {
    process = new RunningProcess(ChildJvm.of(EfaTest.QUICK_JVM, Target.class));
    region = RemoteRegion.fromBytes(HexFormat.of().parseHex(process.await("region (\\w+)")));
  }

  /** Connects an endpoint to a new one of the target, which has posted its receives. */
  Endpoint connect(Endpoint near) throws IOException {
    String address = ask(HexFormat.of().formatHex(near.address().toBytes()));
    near.connect(EndpointAddress.fromBytes(HexFormat.of().parseHex(address)));
    return near;
  }

  String ask(String question) throws IOException {
    process.tell(question);
    return process.await("answer (\\w+)");
  }

  @Override
  public void close() {
    process.close();
  }

  public static void main(String[] arguments) throws Exception {
    try (Host host = new Host(OPTIONS)) {
      current = host;
      Region region = host.random(LENGTH, SEED);
      IO.println("region " + HexFormat.of().formatHex(region.remote().toBytes()));
      for (String line; (line = IO.readln()) != null; ) {
        IO.println("answer " + answer(current, line));
      }
    }
  }

  private static Object write(Host host, String key) {
    RemoteRegion bytes = RemoteRegion.fromBytes(HexFormat.of().parseHex(key));
    return outcome(() -> latest.write(host.random((int) bytes.length(), SEED), bytes));
  }

  private static Object outcome(Supplier<Transfer> transfer) {
    try {
      return transfer.get().await(Host.WAIT);
    } catch (PindownException e) {
      return e.reason();
    }
  }

  private static Object answer(Host host, String question) {
    return switch (question) {
      case String _ when question.startsWith("write ") -> write(host, question.substring(6));
      case "receive" -> outcome(() -> latest.receive(host.zeros(1)));
      case "move" -> {
        // Later endpoints are in a new domain, and so on another queue pair.
        current = host.own(new Host(OPTIONS));
        yield "done";
      }
      case "overflows" -> FakeEfa.overflows();
      case "signals" -> FakeEfa.signals();
      case "unplug", "plug" -> {
        FakeEfa.unplug(question.equals("unplug"));
        yield "done";
      }
      default -> {
        Endpoint far = host.endpoint(EndpointOptions.defaults());
        latest = far;
        Region inbox = host.zeros(16 << 10);
        for (int i = 0; i < RECEIVES; i++) {
          var _ = far.receive(inbox);
        }
        far.connect(EndpointAddress.fromBytes(HexFormat.of().parseHex(question)));
        yield HexFormat.of().formatHex(far.address().toBytes());
      }
    };
  }
}
