package io.pindown.netty;

import java.net.Socket;

/**
 * A socket that is never connected, and keeps the options of TCP so that existing bootstraps can
 * set them. Only {@code SO_LINGER} has an effect. A socket takes a descriptor when an option is
 * first used, so the common ones are kept here.
 */
final class TcpOptions extends Socket {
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
