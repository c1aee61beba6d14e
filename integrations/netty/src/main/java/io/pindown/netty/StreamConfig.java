package io.pindown.netty;

import io.netty.channel.socket.DefaultSocketChannelConfig;
import java.io.IOException;
import java.net.Socket;

/**
 * The options of an {@link RdmaSocketChannel}. Those of TCP are kept in a socket that is never
 * connected, so that existing bootstraps can set them. Only {@code SO_LINGER} has an effect.
 */
final class StreamConfig extends DefaultSocketChannelConfig {
  private final Runnable cancelRead;

  StreamConfig(RdmaSocketChannel channel, Runnable cancelRead) {
    super(channel, new OptionHolder());
    this.cancelRead = cancelRead;
  }

  @Override
  protected void autoReadCleared() {
    cancelRead.run();
  }

  void close() throws IOException {
    javaSocket.close();
  }

  /** A socket takes a descriptor when an option is first used, so the common ones are kept here. */
  private static final class OptionHolder extends Socket {
    private volatile boolean noDelay;
    private volatile boolean keepAlive;
    private volatile int linger = -1;

    @Override
    public void setTcpNoDelay(boolean on) {
      noDelay = on;
    }

    @Override
    public boolean getTcpNoDelay() {
      return noDelay;
    }

    @Override
    public void setKeepAlive(boolean on) {
      keepAlive = on;
    }

    @Override
    public boolean getKeepAlive() {
      return keepAlive;
    }

    @Override
    public void setSoLinger(boolean on, int seconds) {
      linger = on ? seconds : -1;
    }

    @Override
    public int getSoLinger() {
      return linger;
    }
  }
}
