package io.pindown.netty;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.util.ResourceLeakDetector;
import io.pindown.Access;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Endpoint;
import io.pindown.Pindown;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.PoolOptions;
import io.pindown.Region;
import io.pindown.RegionPool;
import io.pindown.RemoteRegion;
import io.pindown.Transfer;
import java.net.InetAddress;
import java.net.Socket;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class RegisteredByteBufAllocatorTest {
  private static final Duration WAIT = Duration.ofSeconds(30);
  private static final int POOL = 1 << 20;

  private final Device device = Pindown.load().open("sim");
  private final Domain domain = device.newDomain();
  private final RegionPool pool =
      domain.newPool(
          Access.REMOTE_READ.and(Access.LOCAL_WRITE),
          PoolOptions.defaults().withMaxBytes(POOL).withMaxWait(Duration.ofDays(1)));
  private final RegisteredByteBufAllocator allocator = new RegisteredByteBufAllocator(pool);
  private final Endpoint near = domain.newEndpoint();
  private final Endpoint far = domain.newEndpoint();
  private final ResourceLeakDetector.Level level = ResourceLeakDetector.getLevel();

  @BeforeEach
  void connect() {
    near.connect(far.address());
    far.connect(near.address());
  }

  @AfterEach
  void close() {
    ResourceLeakDetector.setLevel(level);
    long open = pool.stats().buffers();
    device.close();
    assertThat(open).as("buffers left open").isZero();
  }

  /** Copies the readable bytes into a new buffer, by their key alone. */
  private ByteBuf readByKey(ByteBuf source) {
    int length = source.readableBytes();
    ByteBuf target = allocator.buffer(length);
    near.read(allocator.regionOf(source).remote(), allocator.regionOf(target, 0, length))
        .await(WAIT);
    return target.writerIndex(length);
  }

  private void assertKeyReaches(ByteBuf buffer, String text) {
    ByteBuf copy = readByKey(buffer);
    assertThat(copy.toString(UTF_8)).isEqualTo(text);
    copy.release();
  }

  private ByteBuf holding(String text) {
    return allocator.buffer(0).writeBytes(text.getBytes(UTF_8));
  }

  private static void assertFails(Reason reason, ThrowingCallable call) {
    assertThatThrownBy(call)
        .isInstanceOfSatisfying(
            PindownException.class, e -> assertThat(e.reason()).isEqualTo(reason));
  }

  @ParameterizedTest
  @EnumSource(names = {"DISABLED", "PARANOID"})
  void everyViewOfABufferGivesTheKeysOfItsOwnBytes(ResourceLeakDetector.Level detection) {
    ResourceLeakDetector.setLevel(detection);
    ByteBuf buffer = holding("0123456789").skipBytes(1);
    assertKeyReaches(buffer, "123456789");
    assertKeyReaches(buffer.slice(2, 6).slice(1, 3), "345");
    assertKeyReaches(buffer.duplicate().skipBytes(4), "56789");
    assertKeyReaches(buffer.asReadOnly().slice(8, 2), "89");
    assertKeyReaches(Unpooled.unreleasableBuffer(buffer), "123456789");

    ByteBuf retained = buffer.retainedSlice(4, 2);
    buffer.release();
    assertKeyReaches(retained, "45");
    retained.release();
  }

  @Test
  void aCompositeHasKeysWithinEachComponent() {
    ByteBuf both = allocator.compositeBuffer().addComponents(true, holding("abc"), holding("def"));
    assertKeyReaches(both.slice(4, 2), "ef");
    assertFails(Reason.INVALID_ARGUMENT, () -> allocator.regionOf(both));
    both.release();
  }

  @ParameterizedTest
  @EnumSource(names = {"DISABLED", "PARANOID"})
  void everyViewOfACompositeGivesARegionForEachComponent(ResourceLeakDetector.Level detection) {
    ResourceLeakDetector.setLevel(detection);
    ByteBuf inner = Unpooled.wrappedUnmodifiableBuffer(holding("de"), holding("fg"));
    ByteBuf all =
        allocator.compositeBuffer().addComponents(true, holding("abc"), holding(""), inner);
    assertThat(texts(allocator.regionsOf(all))).containsExactly("abc", "de", "fg");
    assertThat(texts(allocator.regionsOf(all, 2, 4))).containsExactly("c", "de", "f");
    assertThat(texts(allocator.regionsOf(all.asReadOnly().slice(4, 3)))).containsExactly("e", "fg");
    assertThat(allocator.regionsOf(all, 3, 0)).isEmpty();
    assertThat(allocator.regionsOf(Unpooled.EMPTY_BUFFER)).isEmpty();
    assertFails(Reason.OUT_OF_BOUNDS, () -> allocator.regionsOf(all, 3, 5));

    ByteBuf mixed = Unpooled.wrappedBuffer(all, Unpooled.copyInt(1));
    assertFails(Reason.INVALID_ARGUMENT, () -> allocator.regionsOf(mixed));
    mixed.release();
  }

  @Test
  void aCompositeIsSentAsOneMessageIntoAnotherAndMayBeReleasedAtOnce() {
    ByteBuf message =
        allocator.compositeBuffer().addComponents(true, holding("head:"), holding("body"));
    Transfer send = near.sendGathered(allocator.regionsOf(message));
    message.release();
    ByteBuf target =
        allocator.compositeBuffer().addComponents(true, holding("..."), holding(".........."));

    long length = far.receiveScattered(allocator.regionsOf(target)).await(WAIT);

    send.await(WAIT);
    assertThat(target.toString(0, (int) length, UTF_8)).isEqualTo("head:body");
    target.release();
  }

  private static List<String> texts(List<Region> regions) {
    return regions.stream()
        .map(region -> UTF_8.decode(region.segment().asByteBuffer()).toString())
        .toList();
  }

  @Test
  void growthMovesTheKeysAndKillsTheOldView() {
    ByteBuf buffer = holding("start");
    ByteBuf slice = buffer.slice(1, 3);
    Region before = allocator.regionOf(buffer);
    buffer.writeCharSequence("x".repeat(100_000), UTF_8);

    assertThat(before.isAlive()).isFalse();
    assertKeyReaches(buffer, "start" + "x".repeat(100_000));
    assertKeyReaches(slice, "tar");
    buffer.release();
  }

  @Test
  void aTransferKeepsTheBytesOfAReleasedBuffer() {
    ByteBuf target = allocator.buffer(8);
    Transfer receive = far.receive(allocator.regionOf(target, 0, 8));
    target.release();
    assertThat(pool.stats().buffers()).isOne();

    ByteBuf message = holding("late");
    near.send(allocator.regionOf(message)).await(WAIT);
    assertThat(receive.await(WAIT)).isEqualTo(4);
    message.release();
  }

  @Test
  void anEmptyPoolFailsAtOnceAndAFailedGrowthLosesNothing() {
    ByteBuf buffer = holding("kept");
    assertFails(Reason.POOL_EXHAUSTED, () -> allocator.buffer(POOL));
    assertFails(Reason.POOL_EXHAUSTED, () -> buffer.capacity(POOL));
    assertThatThrownBy(() -> allocator.buffer(POOL)).hasMessageContaining("1 open buffer");
    assertKeyReaches(buffer, "kept");
    buffer.release();
  }

  @Test
  void whatHasNoKeysIsRefused() {
    ByteBuf empty = allocator.buffer(8);
    assertFails(Reason.OUT_OF_BOUNDS, () -> allocator.regionOf(empty));
    assertFails(Reason.OUT_OF_BOUNDS, () -> allocator.regionOf(empty, 1, Integer.MAX_VALUE));
    empty.release();
    assertFails(Reason.CLOSED, () -> allocator.regionOf(empty, 0, 1));
    assertFails(
        Reason.INVALID_ARGUMENT, () -> allocator.regionOf(allocator.heapBuffer().writeInt(1)));
    ByteBuf foreign = Unpooled.directBuffer().writeInt(1);
    assertFails(Reason.INVALID_ARGUMENT, () -> allocator.regionOf(foreign));
    foreign.release();
  }

  @Test
  void aBufferKeptPastItsPoolThrows() {
    ByteBuf buffer = holding("gone");
    pool.close();
    assertThatThrownBy(() -> ByteBufUtil.getBytes(buffer))
        .isInstanceOf(IllegalStateException.class);
    assertThat(buffer.release()).isTrue();
  }

  @Test
  void bytesFromASocketGoThroughRdmaAndBackOutWithNoOtherCopy() throws Exception {
    EventLoopGroup loop = new MultiThreadIoEventLoopGroup(1, NioIoHandler.newFactory());
    try {
      Channel server =
          new ServerBootstrap()
              .group(loop)
              .channel(NioServerSocketChannel.class)
              .childOption(ChannelOption.ALLOCATOR, allocator)
              .childHandler(
                  new SimpleChannelInboundHandler<ByteBuf>() {
                    @Override
                    protected void channelRead0(ChannelHandlerContext context, ByteBuf message) {
                      var _ = context.writeAndFlush(readByKey(message));
                    }
                  })
              .bind(InetAddress.getLoopbackAddress(), 0)
              .sync()
              .channel();
      try (Socket socket = new Socket()) {
        socket.connect(server.localAddress());
        socket.setSoTimeout((int) WAIT.toMillis());
        Random random = new Random(1);
        // Several times the pool in all, so buffers must come back.
        for (int round = 0; round < 100; round++) {
          byte[] sent = new byte[1 + random.nextInt(100_000)];
          random.nextBytes(sent);
          socket.getOutputStream().write(sent);
          assertThat(socket.getInputStream().readNBytes(sent.length)).isEqualTo(sent);
        }
      }
    } finally {
      loop.shutdownGracefully(0, 10, TimeUnit.SECONDS).sync();
    }
  }

  @Test
  void aKeyOpensOnlyItsBytesAndDiesWithItsBuffer() {
    ByteBuf buffer = holding("abcdef");
    RemoteRegion key = allocator.regionOf(buffer, 1, 2).remote();
    assertRefused(new RemoteRegion(key.address() + 2, 1, key.key()));
    buffer.release();

    ByteBuf next = holding("ghijkl");
    var _ = allocator.regionOf(next, 1, 2).remote();
    assertRefused(key);
    next.release();
  }

  private void assertRefused(RemoteRegion bytes) {
    try (Endpoint self = domain.newEndpoint();
        Endpoint peer = domain.newEndpoint();
        Region target = pool.allocate(bytes.length())) {
      self.connect(peer.address());
      peer.connect(self.address());
      assertFails(Reason.ACCESS_DENIED, () -> peer.read(bytes, target).await(WAIT));
    }
  }
}
