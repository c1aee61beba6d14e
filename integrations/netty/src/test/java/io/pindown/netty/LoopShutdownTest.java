package io.pindown.netty;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.nio.NioIoHandler;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Pindown;
import io.pindown.messaging.RdmaChannels;
import io.pindown.messaging.StreamChannel;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.channels.Channels;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** A loop's selector does not know our channels, so closing them at its shutdown is up to us. */
@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class LoopShutdownTest {
  @Test
  void aLoopThatShutsDownClosesItsChannelsAndDeliversWhatTheyWrote() throws Exception {
    byte[] sent = {1, 2, 3};
    CompletableFuture<Channel> child = new CompletableFuture<>();
    EventLoopGroup loop = new MultiThreadIoEventLoopGroup(1, NioIoHandler.newFactory());
    try (Device device = Pindown.load().open("fabric:tcp")) {
      Domain domain = device.newDomain();
      Channel server =
          new ServerBootstrap()
              .group(loop)
              .channelFactory(() -> new RdmaServerSocketChannel(domain))
              .childHandler(
                  new ChannelInboundHandlerAdapter() {
                    @Override
                    public void channelActive(ChannelHandlerContext context) {
                      child.complete(context.channel());
                    }
                  })
              .bind(InetAddress.getLoopbackAddress(), 0)
              .sync()
              .channel();
      var address = (InetSocketAddress) server.localAddress();
      try (StreamChannel peer = RdmaChannels.connect(domain, address, Duration.ofSeconds(30))) {
        child.get().writeAndFlush(Unpooled.wrappedBuffer(sent)).sync();

        loop.shutdownGracefully(0, 60, TimeUnit.SECONDS).sync();

        assertThat(server.closeFuture()).isDone();
        assertThat(child.get().closeFuture()).isDone();
        assertThat(Channels.newInputStream(peer).readAllBytes()).isEqualTo(sent);
      }
    } finally {
      var _ = loop.shutdownGracefully();
    }
  }
}
