package io.pindown.examples;

import io.pindown.Access;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Endpoint;
import io.pindown.Pindown;
import io.pindown.Region;
import io.pindown.RegionPool;
import java.lang.foreign.Arena;
import java.time.Duration;

/** Registers a string and reads it back by RDMA, on the simulator or the device that is named. */
public final class QuickStart {
  void main(String[] args) {
    try (Device device = Pindown.load().open(args.length > 0 ? args[0] : "sim");
        Domain domain = device.newDomain();
        Arena arena = Arena.ofShared();
        Region source = domain.register(arena.allocateFrom("Hello, RDMA"), Access.REMOTE_READ);
        RegionPool pool = domain.newPool(Access.LOCAL_WRITE);
        Region target = pool.allocate(source.length());
        Endpoint a = domain.newEndpoint();
        Endpoint b = domain.newEndpoint()) {
      a.connect(b.address()); // between hosts, addresses and keys go over your own channel
      b.connect(a.address());
      a.read(source.remote(), target).await(Duration.ofSeconds(5));
      System.out.println(target.segment().getString(0));
    }
  }
}
