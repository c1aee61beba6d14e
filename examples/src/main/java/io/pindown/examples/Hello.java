package io.pindown.examples;

import io.pindown.Access;
import io.pindown.Admission;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Endpoint;
import io.pindown.ListenOptions;
import io.pindown.Listener;
import io.pindown.Pindown;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import java.lang.foreign.Arena;
import java.net.InetSocketAddress;
import java.time.Duration;

/** With the argument {@code serve} it offers a string, which a second process reads by RDMA. */
public final class Hello {
  void main(String[] args) {
    var address = new InetSocketAddress("localhost", Integer.getInteger("port", 7470));
    var timeout = Duration.ofMinutes(5);
    try (Arena arena = Arena.ofShared();
        Device device = Pindown.load().open("fabric:tcp"); // or an adapter, such as mlx5_0
        Domain domain = device.newDomain()) {
      if (args.length > 0) {
        try (Region text = domain.register(arena.allocateFrom("Hello, RDMA"), Access.REMOTE_READ)) {
          var welcome = Admission.accept(text.remote().toBytes()); // its address, length and key
          var options = ListenOptions.defaults().withAdmission(_ -> welcome);
          Listener listener = domain.listen(address, options);
          System.out.println("Listening on port " + listener.address().getPort());
          listener.accept(timeout).closed().toCompletableFuture().join();
        }
      } else {
        Endpoint server = domain.connect(address, timeout);
        var text = RemoteRegion.fromBytes(server.peer().orElseThrow().greeting());
        try (Region copy = domain.register(arena.allocate(text.length()), Access.LOCAL_WRITE)) {
          server.read(text, copy).await(timeout);
          System.out.println(copy.segment().getString(0));
        }
      }
    }
  }
}
