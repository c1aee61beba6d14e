package io.pindown.examples;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.pindown.Access;
import io.pindown.Connection;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Pindown;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.WorkCompletion;
import io.pindown.WorkQueue;
import java.lang.foreign.Arena;
import java.time.Duration;
import java.util.function.Consumer;
import java.util.stream.LongStream;

/** Reads many small records from one thread, which posts until the queue is full and then polls. */
public final class WithWorkQueue {
  private static final int RECORDS = 10_000;

  void main(String[] args) {
    long[] records = LongStream.rangeClosed(1, RECORDS).toArray();
    try (Device device = Pindown.load().open(args.length > 0 ? args[0] : "sim");
        Domain domain = device.newDomain();
        Arena arena = Arena.ofShared();
        Region source =
            domain.register(arena.allocateFrom(JAVA_LONG, records), Access.REMOTE_READ);
        Region target = domain.register(arena.allocate(JAVA_LONG, RECORDS), Access.LOCAL_WRITE);
        WorkQueue queue = domain.newWorkQueue();
        Connection a = queue.newConnection();
        Connection b = queue.newConnection()) {
      a.connect(b.address()); // between processes, use queue.listen and queue.connect
      b.connect(a.address());

      RemoteRegion remote = source.remote();
      long[] sum = {0};
      // The token says which read is done. Here it is the record's offset.
      Consumer<WorkCompletion> handler =
          done -> {
            if (!done.succeeded()) {
              throw done.failure().orElseThrow();
            }
            sum[0] += target.segment().get(JAVA_LONG, done.token());
          };
      long next = 0;
      for (int finished = 0; finished < RECORDS; ) {
        while (next < remote.length() && a.read(remote, next, target, next, Long.BYTES, next)) {
          next += Long.BYTES;
        }
        finished += queue.poll(handler, 64, Duration.ofSeconds(5));
      }
      System.out.println("The " + RECORDS + " records add up to " + sum[0]);
    }
  }
}
