package io.pindown.examples;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.netty.buffer.ByteBuf;
import io.pindown.Access;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Endpoint;
import io.pindown.Pindown;
import io.pindown.RegionPool;
import io.pindown.netty.RegisteredByteBufAllocator;
import java.time.Duration;

/** Sends one Netty buffer into another by RDMA, with no copy and no registration of its own. */
public final class WithNetty {
  void main(String[] args) {
    try (Device device = Pindown.load().open(args.length > 0 ? args[0] : "sim");
        Domain domain = device.newDomain();
        RegionPool pool = domain.newPool(Access.LOCAL_WRITE);
        Endpoint a = domain.newEndpoint();
        Endpoint b = domain.newEndpoint()) {
      a.connect(b.address());
      b.connect(a.address());

      // Pass it to a bootstrap as ChannelOption.ALLOCATOR, and what a channel reads has keys too.
      RegisteredByteBufAllocator allocator = new RegisteredByteBufAllocator(pool);
      ByteBuf out = allocator.buffer();
      ByteBuf in = allocator.buffer(1024);
      try {
        out.writeCharSequence("Hello, Netty", UTF_8);
        var receive = b.receive(allocator.regionOf(in, 0, in.capacity()));
        a.send(allocator.regionOf(out)).await(Duration.ofSeconds(5));
        in.writerIndex(Math.toIntExact(receive.await(Duration.ofSeconds(5))));
        System.out.println(in.toString(UTF_8));
      } finally {
        out.release();
        in.release();
      }
    }
  }
}
