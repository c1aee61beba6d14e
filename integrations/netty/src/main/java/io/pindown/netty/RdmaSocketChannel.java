package io.pindown.netty;

import io.netty.buffer.ByteBuf;
import io.netty.channel.AbstractChannel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelMetadata;
import io.netty.channel.ChannelOutboundBuffer;
import io.netty.channel.ChannelPromise;
import io.netty.channel.ConnectTimeoutException;
import io.netty.channel.EventLoop;
import io.netty.channel.FileRegion;
import io.netty.channel.socket.DefaultSocketChannelConfig;
import io.netty.channel.socket.ServerSocketChannel;
import io.netty.channel.socket.SocketChannel;
import io.netty.channel.socket.SocketChannelConfig;
import io.pindown.ConnectOptions;
import io.pindown.Domain;
import io.pindown.messaging.internal.ByteStream;
import io.pindown.messaging.internal.Outbound;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.net.SocketException;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.nio.channels.AlreadyConnectedException;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.ConnectionPendingException;
import java.nio.channels.NotYetConnectedException;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * A Netty socket channel whose bytes go through a Pindown device. It runs on any event loop, and
 * connects to an {@link RdmaServerSocketChannel} or a listener of {@link
 * io.pindown.messaging.RdmaChannels}. Close it before its domain.
 *
 * {@snippet :
 * bootstrap.channelFactory(() -> new RdmaSocketChannel(domain));
 * }
 *
 * <p>A close completes when the peer's buffers hold all that was written, or after {@code
 * SO_LINGER}, which is 30 seconds by default. With 0 it resets the connection.
 */
@SuppressWarnings("exports") // users do not need JSpecify to compile
public final class RdmaSocketChannel extends AbstractChannel implements SocketChannel {
  private static final ChannelMetadata METADATA = new ChannelMetadata(false, 16);
  private static final int MAX_WRITE_BUFFERS = 1024;
  private static final long MAX_WRITE_BYTES = 256 << 10;

  final LoopBinding binding = new LoopBinding(this);

  private final Domain domain;
  private final ConnectOptions options;
  private final StreamReader reader = new StreamReader(this);

  private final TcpOptions tcpOptions = new TcpOptions();
  private final SocketChannelConfig config =
      new DefaultSocketChannelConfig(this, tcpOptions) {
        @Override
        protected void autoReadCleared() {
          reader.cancelRead();
        }
      };
  private volatile @Nullable ByteStream stream;
  private volatile boolean open = true;
  private boolean closesOffLoop;
  private boolean waitingToWrite;
  private @Nullable ChannelPromise connecting;

  /** Creates an unconnected channel. */
  public RdmaSocketChannel(Domain domain) {
    this(domain, ConnectOptions.defaults());
  }

  /** Creates an unconnected channel. The options can greet the server, or add TLS. */
  public RdmaSocketChannel(Domain domain, ConnectOptions options) {
    super(null);
    this.domain = Objects.requireNonNull(domain, "domain");
    this.options = Objects.requireNonNull(options, "options");
  }

  RdmaSocketChannel(RdmaServerSocketChannel parent, Domain domain, ByteStream stream) {
    super(parent);
    this.domain = domain;
    this.options = ConnectOptions.defaults();
    this.stream = stream;
  }

  ByteStream stream() {
    ByteStream connected = stream;
    if (connected == null) {
      throw new NotYetConnectedException();
    }
    return connected;
  }

  @Override
  public @Nullable ServerSocketChannel parent() {
    return (ServerSocketChannel) super.parent();
  }

  @Override
  public SocketChannelConfig config() {
    return config;
  }

  @Override
  public ChannelMetadata metadata() {
    return METADATA;
  }

  @Override
  public boolean isOpen() {
    return open;
  }

  @Override
  public boolean isActive() {
    return open && stream != null;
  }

  @Override
  public @Nullable InetSocketAddress localAddress() {
    return (InetSocketAddress) super.localAddress();
  }

  @Override
  public @Nullable InetSocketAddress remoteAddress() {
    return (InetSocketAddress) super.remoteAddress();
  }

  @Override
  protected @Nullable SocketAddress localAddress0() {
    return stream == null ? null : stream().peer().localAddress();
  }

  @Override
  protected @Nullable SocketAddress remoteAddress0() {
    return stream == null ? null : stream().peer().socketAddress();
  }

  @Override
  public boolean isInputShutdown() {
    return reader.isShutDown() || !isActive();
  }

  @Override
  public boolean isOutputShutdown() {
    return !isActive() || !stream().outbound.isOpen();
  }

  @Override
  public boolean isShutdown() {
    return isInputShutdown() && isOutputShutdown();
  }

  @Override
  public ChannelFuture shutdownInput() {
    return shutdownInput(newPromise());
  }

  @Override
  public ChannelFuture shutdownInput(ChannelPromise promise) {
    return binding.complete(promise, reader::shutDown);
  }

  @Override
  public ChannelFuture shutdownOutput() {
    return shutdownOutput(newPromise());
  }

  @Override
  public ChannelFuture shutdownOutput(ChannelPromise promise) {
    return binding.complete(promise, ((StreamUnsafe) unsafe())::shutdownOutput);
  }

  @Override
  public ChannelFuture shutdown() {
    return shutdown(newPromise());
  }

  @Override
  public ChannelFuture shutdown(ChannelPromise promise) {
    var _ = shutdownInput(); // it fails only where the other half does too
    return shutdownOutput(promise);
  }

  @Override
  protected void doShutdownOutput() {
    stream().outbound.close();
  }

  @Override
  protected boolean isCompatible(EventLoop loop) {
    return true;
  }

  @Override
  protected void doRegister(ChannelPromise promise) {
    binding.register(promise);
  }

  @Override
  protected void doDeregister() {
    binding.deregister();
  }

  @Override
  protected void doBind(SocketAddress local) {
    if (!(local instanceof InetSocketAddress address
        && address.getPort() == 0
        && !address.isUnresolved()
        && address.getAddress().isAnyLocalAddress())) {
      throw new UnsupportedOperationException(
          "An RdmaSocketChannel cannot choose its local address, but was given " + local + ".");
    }
  }

  @Override
  protected void doBeginRead() {
    reader.beginRead();
  }

  @Override
  protected Object filterOutboundMessage(Object message) {
    // Netty's sockets copy a heap buffer, so programs may write one to several channels at once.
    if (message instanceof ByteBuf bytes && !bytes.isDirect()) {
      return bytes.duplicate();
    }
    if (message instanceof ByteBuf || message instanceof FileRegion) {
      return message;
    }
    throw new UnsupportedOperationException(
        "A channel writes a ByteBuf or a FileRegion, not a " + message.getClass().getName() + ".");
  }

  /** What does not fit stays in the buffer, which makes the channel unwritable. */
  @Override
  protected void doWrite(ChannelOutboundBuffer messages) throws IOException {
    Outbound out = stream().outbound;
    int spins = config.getWriteSpinCount();
    try {
      while (spins-- > 0 && !messages.isEmpty() && writeSome(messages, out)) {}
    } catch (SocketException e) {
      // The failure closes the channel, so it waits for what the peer had sent to be read.
      if (!reader.isBehind()) {
        throw e;
      }
    }
    if (!messages.isEmpty() && !waitingToWrite) {
      waitingToWrite = true;
      binding.executeAfter(out.awaited(), ((StreamUnsafe) unsafe())::resumeWriting);
    }
  }

  /** Returns false if the stream is full. */
  private static boolean writeSome(ChannelOutboundBuffer messages, Outbound out)
      throws IOException {
    if (messages.current() instanceof FileRegion file) {
      long count = file.transferred() < file.count() ? file.transferTo(out, file.transferred()) : 0;
      messages.progress(count);
      return file.transferred() >= file.count() ? messages.remove() : count > 0;
    }
    ByteBuffer[] buffers = messages.nioBuffers(MAX_WRITE_BUFFERS, MAX_WRITE_BYTES);
    if (messages.nioBufferCount() == 0) {
      return messages.remove();
    }
    int count = out.write(buffers, messages.nioBufferCount());
    messages.removeBytes(count);
    return count > 0;
  }

  @Override
  protected void doDisconnect() throws IOException {
    doClose();
  }

  @Override
  protected void doClose() throws IOException {
    open = false;
    int linger = config.getSoLinger();
    tcpOptions.close();
    if (connecting != null) {
      connecting.tryFailure(new ClosedChannelException());
    }
    // Only a forced close is still on the event loop, which must not wait.
    if (stream != null && (linger == 0 || !closesOffLoop)) {
      stream().abort();
    } else if (stream != null) {
      stream().close(linger < 0 ? ByteStream.LINGER : Duration.ofSeconds(linger));
    }
  }

  @Override
  protected AbstractUnsafe newUnsafe() {
    return new StreamUnsafe();
  }

  private final class StreamUnsafe extends AbstractUnsafe {
    void resumeWriting() {
      waitingToWrite = false;
      flush0();
    }

    @Override
    protected @Nullable Executor prepareToClose() {
      open = false;
      closesOffLoop = stream != null;
      return closesOffLoop ? binding::startClosing : null;
    }

    @Override
    public void connect(
        SocketAddress remote, @Nullable SocketAddress local, ChannelPromise promise) {
      if (promise.isDone() || !ensureOpen(promise)) {
        return;
      }
      try {
        if (stream != null) {
          throw new AlreadyConnectedException();
        }
        if (connecting != null) {
          throw new ConnectionPendingException();
        }
        if (local != null) {
          doBind(local);
        }
        InetSocketAddress server = (InetSocketAddress) remote;
        connecting = promise;
        Thread.startVirtualThread(() -> dial(server, promise));
      } catch (RuntimeException e) {
        promise.tryFailure(e);
        return;
      }
      promise.addListener(_ -> {
        if (!promise.isSuccess()) {
          close(voidPromise());
        }
      });
    }

    private void dial(InetSocketAddress server, ChannelPromise promise) {
      int millis = config.getConnectTimeoutMillis();
      try {
        ByteStream dialled =
            ByteStream.connect(
                domain,
                server,
                millis > 0 ? Duration.ofMillis(millis) : ByteStream.FOREVER,
                options);
        if (!binding.execute(() -> connected(dialled, promise))) {
          dialled.abort();
        }
      } catch (SocketTimeoutException e) {
        promise.tryFailure(new ConnectTimeoutException(e.getMessage()));
      } catch (Throwable e) {
        promise.tryFailure(e);
      }
    }

    private void connected(ByteStream dialled, ChannelPromise promise) {
      if (!open || !promise.setUncancellable()) {
        dialled.abort();
        return;
      }
      connecting = null;
      stream = dialled;
      promise.trySuccess();
      pipeline().fireChannelActive();
    }
  }
}
