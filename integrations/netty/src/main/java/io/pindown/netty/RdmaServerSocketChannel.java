package io.pindown.netty;

import io.netty.channel.AbstractServerChannel;
import io.netty.channel.ChannelException;
import io.netty.channel.ChannelPromise;
import io.netty.channel.EventLoop;
import io.netty.channel.socket.DefaultServerSocketChannelConfig;
import io.netty.channel.socket.ServerSocketChannel;
import io.netty.channel.socket.ServerSocketChannelConfig;
import io.pindown.Domain;
import io.pindown.ListenOptions;
import io.pindown.Listener;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.messaging.internal.ByteStream;
import java.io.IOException;
import java.net.BindException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.SocketAddress;
import java.nio.channels.AlreadyBoundException;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A Netty server channel whose children are {@link RdmaSocketChannel}s. It runs on any event loop.
 * Close it and its children before their domain.
 *
 * {@snippet :
 * serverBootstrap.channelFactory(() -> new RdmaServerSocketChannel(domain));
 * }
 */
@SuppressWarnings("exports") // users do not need JSpecify to compile
public final class RdmaServerSocketChannel extends AbstractServerChannel
    implements ServerSocketChannel {

  private final Domain domain;
  private final ListenOptions options;
  private final LoopBinding binding = new LoopBinding(this);

  /** Keeps the options of TCP, which have no effect. It is never bound. */
  private final ServerSocket optionHolder;

  private final ServerSocketChannelConfig config;
  private volatile @Nullable Listener listener;
  private volatile boolean open = true;
  private volatile boolean readPending;
  private boolean accepting;

  /** A client that came after {@code autoRead} was turned off. */
  private @Nullable ByteStream accepted;

  /** Creates an unbound channel. */
  public RdmaServerSocketChannel(Domain domain) {
    this(domain, ListenOptions.defaults());
  }

  /** Creates an unbound channel. The options can turn clients away, or add TLS. */
  public RdmaServerSocketChannel(Domain domain, ListenOptions options) {
    this.domain = Objects.requireNonNull(domain, "domain");
    this.options = Objects.requireNonNull(options, "options");
    try {
      optionHolder = new ServerSocket();
    } catch (IOException e) {
      throw new ChannelException(e);
    }
    config =
        new DefaultServerSocketChannelConfig(this, optionHolder) {
          @Override
          protected void autoReadCleared() {
            readPending = false;
          }
        };
  }

  @Override
  public ServerSocketChannelConfig config() {
    return config;
  }

  @Override
  public boolean isOpen() {
    return open;
  }

  @Override
  public boolean isActive() {
    return open && listener != null;
  }

  @Override
  public @Nullable InetSocketAddress localAddress() {
    return (InetSocketAddress) super.localAddress();
  }

  @Override
  public @Nullable InetSocketAddress remoteAddress() {
    return null;
  }

  @Override
  protected @Nullable SocketAddress localAddress0() {
    Listener bound = listener;
    return bound == null ? null : bound.address();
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
  protected void doBind(SocketAddress address) throws IOException {
    if (listener != null) {
      throw new AlreadyBoundException();
    }
    try {
      listener = ByteStream.listen(domain, (InetSocketAddress) address, options);
    } catch (PindownException e) {
      throw (IOException) new BindException(e.getMessage()).initCause(e);
    }
  }

  @Override
  protected void doBeginRead() {
    readPending = true;
    Listener bound = listener;
    if (accepted != null) {
      var _ = binding.execute(this::deliver);
    } else if (!accepting && open && bound != null) {
      accepting = true;
      Thread.startVirtualThread(() -> accept(bound));
    }
  }

  private void accept(Listener bound) {
    try {
      ByteStream stream = new ByteStream(domain, bound.accept(ByteStream.FOREVER));
      Runnable arrive =
          () -> {
            accepting = false;
            accepted = stream;
            deliver();
          };
      if (!binding.execute(arrive)) {
        stream.abort();
      }
    } catch (Throwable e) {
      var _ = binding.execute(() -> acceptFailed(e));
    }
  }

  private void deliver() {
    ByteStream stream = accepted;
    if (stream != null && !open) {
      accepted = null;
      stream.abort();
    } else if (stream != null && readPending) {
      accepted = null;
      readPending = false;
      pipeline().fireChannelRead(new RdmaSocketChannel(this, domain, stream));
      pipeline().fireChannelReadComplete();
    }
  }

  private void acceptFailed(Throwable failure) {
    accepting = false;
    if (!open) {
      return;
    }
    pipeline().fireExceptionCaught(failure);
    if (failure instanceof PindownException e && e.reason() == Reason.CLOSED) {
      unsafe().close(unsafe().voidPromise());
    } else if (readPending) {
      doBeginRead();
    }
  }

  @Override
  protected void doClose() throws IOException {
    open = false;
    Listener bound = listener;
    if (bound != null) {
      bound.close();
    }
    deliver();
    optionHolder.close();
  }
}
