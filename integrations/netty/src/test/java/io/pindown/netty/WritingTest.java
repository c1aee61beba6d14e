package io.pindown.netty;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.bootstrap.Bootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOption;
import io.netty.channel.ChannelPromise;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.nio.NioIoHandler;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Pindown;
import io.pindown.messaging.RdmaChannels;
import io.pindown.messaging.StreamChannel;
import io.pindown.messaging.StreamListener;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.time.Duration;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Ways of writing that work on Netty's sockets, and that its own tests leave out. */
@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class WritingTest {
  private final EventLoopGroup loop = new MultiThreadIoEventLoopGroup(1, NioIoHandler.newFactory());
  private final Device device = Pindown.load().open("fabric:tcp");
  private final ByteArrayOutputStream received = new ByteArrayOutputStream();
  private Channel channel;
  private StreamChannel peer;

  @BeforeEach
  void connect() throws IOException, InterruptedException {
    Domain domain = device.newDomain();
    var anyPort = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
    try (StreamListener listener = RdmaChannels.listen(domain, anyPort)) {
      channel =
          new Bootstrap()
              .group(loop)
              .channelFactory(() -> new RdmaSocketChannel(domain))
              .option(ChannelOption.AUTO_READ, false)
              .handler(
                  new SimpleChannelInboundHandler<ByteBuf>() {
                    @Override
                    protected void channelRead0(ChannelHandlerContext context, ByteBuf bytes) {
                      received.writeBytes(ByteBufUtil.getBytes(bytes));
                    }
                  })
              .connect(listener.address())
              .sync()
              .channel();
      peer = listener.accept(Duration.ofSeconds(30));
    }
  }

  @AfterEach
  void close() throws IOException, InterruptedException {
    loop.shutdownGracefully(0, 60, TimeUnit.SECONDS).sync();
    peer.close();
    device.close();
  }

  @Test
  void aWriteToAPeerThatHasClosedLosesNothingThatItSent() throws Exception {
    byte[] sent = noise(100_000);
    peer.write(ByteBuffer.wrap(sent));
    peer.close();
    awaitEnd();

    ChannelPromise answer = channel.newPromise();
    loop.execute(() -> {
      channel.config().setAutoRead(true);
      var _ = channel.writeAndFlush(Unpooled.copyInt(1), answer);
    });

    channel.closeFuture().sync();
    assertThat(received.size()).isEqualTo(sent.length);
    assertThat(received.toByteArray()).isEqualTo(sent);
    assertThat(answer.await().cause()).isInstanceOf(IOException.class);
  }

  @Test
  void aChannelThatDoesNotReadStillLearnsFromAWriteThatItsPeerHasGone() throws Exception {
    peer.write(ByteBuffer.allocate(1));
    peer.close();
    awaitEnd();

    assertThat(channel.writeAndFlush(Unpooled.copyInt(1)).await().cause())
        .hasMessageContaining("reset");
    channel.closeFuture().sync();
  }

  @Test
  void aHeapBufferMayBeWrittenSeveralTimesAtOnce() throws Exception {
    // Longer than a stream's buffers, so it is also written in parts.
    byte[] bytes = noise(300_000);
    ByteBuf shared = Unpooled.wrappedBuffer(bytes);
    var _ = channel.write(shared.retain());
    var _ = channel.writeAndFlush(shared).addListener(ChannelFutureListener.CLOSE);

    byte[] read = Channels.newInputStream(peer).readAllBytes();

    assertThat(read.length).isEqualTo(2 * bytes.length);
    assertThat(read).startsWith(bytes).endsWith(bytes);
    assertThat(shared.refCnt()).isZero();
  }

  /** Waits until a write would fail. */
  private void awaitEnd() throws InterruptedException {
    try {
      while (((RdmaSocketChannel) channel).stream().outbound.write(ByteBuffer.allocate(0)) == 0) {
        Thread.sleep(1);
      }
    } catch (IOException _) {
      // That is the end.
    }
  }

  private static byte[] noise(int length) {
    byte[] bytes = new byte[length];
    new Random(length).nextBytes(bytes);
    return bytes;
  }
}
