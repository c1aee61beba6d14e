package io.pindown.it.messaging;

import static io.pindown.it.messaging.StoreWorker.ALONE;
import static io.pindown.it.messaging.StoreWorker.CAPACITY;
import static io.pindown.it.messaging.StoreWorker.SHARED;

import io.pindown.Device;
import io.pindown.Pindown;
import io.pindown.examples.store.BlockStore;
import io.pindown.messaging.Messenger;
import io.pindown.testsupport.ChildJvm;
import io.pindown.testsupport.Command;
import io.pindown.testsupport.Facilities;
import io.pindown.testsupport.FakeEfa;
import io.pindown.testsupport.RunningProcess;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The block store under several clients, each of which checks every block that it reads. */
class BlockStoreTest {
  @Test
  void inOneProcessOnTheSimulator() throws Exception {
    inOneProcess("sim:mlx5?pinning=none", 100, SHARED, SHARED, ALONE);
  }

  @Test
  @Tag("guest")
  void inOneProcessOnSoftRoce() throws Exception {
    // One client, since each messenger that polls takes the emulated processor from the others.
    inOneProcess("rxe0", 5, ALONE);
  }

  @Test
  void betweenProcessesOnTcp() throws IOException {
    Facilities.requireLinux();
    main(new String[] {"fabric:tcp"});
  }

  @Test
  void betweenProcessesOnTheEfaStandIn() {
    Command.run(FakeEfa.run(ChildJvm.of(BlockStoreTest.class, "fabric:efa"))).succeeded();
  }

  private static void inOneProcess(String name, int blocks, String... clients) throws Exception {
    try (Device device = Pindown.load().open(name);
        Messenger server = Messenger.open(device.newDomain());
        var threads = Executors.newCachedThreadPool()) {
      InetSocketAddress any = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
      InetSocketAddress address =
          BlockStore.listen(server, device, any, List.of(SHARED, ALONE), CAPACITY);
      List<Future<?>> workers = new ArrayList<>();
      for (String tenant : clients) {
        long seed = workers.size();
        workers.add(
            threads.submit(() -> {
              try (StoreWorker worker = new StoreWorker(device, address, tenant, seed)) {
                worker.readBlocks(blocks);
              }
            }));
      }
      for (Future<?> worker : workers) {
        worker.get();
      }
    }
  }

  /** Stops a client, kills another, and restarts the server, on the device that is named. */
  public static void main(String[] arguments) throws IOException {
    String device = arguments[0];
    try (RunningProcess server = server(device, "0")) {
      String port = server.await("Serving .* port (\\d+)");
      try (RunningProcess stopped = worker(device, port, SHARED, 1);
          RunningProcess killed = worker(device, port, SHARED, 2);
          RunningProcess other = worker(device, port, ALONE, 3)) {
        awaitProgress(stopped, killed, other);
        stopped.signal("STOP");
        awaitProgress(killed, other);
        killed.kill();
        stopped.signal("CONT");
        awaitProgress(stopped, other);

        // The stopped client wakes with the keys of a server that is gone.
        stopped.signal("STOP");
        server.kill();
        try (RunningProcess restarted = server(device, port)) {
          restarted.await("Serving");
          awaitProgress(other);
          stopped.signal("CONT");
          awaitProgress(stopped, other);
        }
      }
    }
  }

  private static RunningProcess server(String device, String port) throws IOException {
    return new RunningProcess(
        ChildJvm.of(
            BlockStore.class,
            "serve",
            "--device=" + device,
            "--port=" + port,
            "--tenant=" + SHARED,
            "--tenant=" + ALONE,
            "--blocks=" + CAPACITY));
  }

  private static RunningProcess worker(String device, String port, String tenant, int seed)
      throws IOException {
    return new RunningProcess(
        ChildJvm.of(StoreWorker.class, device, port, tenant, Integer.toString(seed)));
  }

  private static void awaitProgress(RunningProcess... workers) throws IOException {
    for (RunningProcess worker : workers) {
      worker.tell("");
    }
    for (RunningProcess worker : workers) {
      worker.await("^checked$");
    }
  }
}
