package io.pindown.driver.tcp.internal.setup;

import io.pindown.EndpointAddress;
import io.pindown.spi.ConnectionLimits;
import io.pindown.spi.DriverConnection;
import io.pindown.spi.Work;
import io.pindown.spi.connect.LocalEnd;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** A connection that only takes the result of its handshake. */
final class Recipient implements LocalEnd, DriverConnection, MpaStream.Owner {
  final CompletableFuture<MpaStream> stream = new CompletableFuture<>();

  @Override
  public void established(MpaStream result) {
    if (!stream.complete(result)) {
      throw new AssertionError("A second result");
    }
  }

  @Override
  public void failed(String why) {
    stream.completeExceptionally(new IOException(why));
  }

  @Override
  public void prepare(Consumer<DriverConnection> step) {
    step.accept(this);
  }

  @Override
  public void connect(Consumer<DriverConnection> step) {
    step.accept(this);
  }

  @Override
  public void connect(EndpointAddress peer) {
    throw new UnsupportedOperationException();
  }

  @Override
  public void probe(long deadline) {
    throw new UnsupportedOperationException();
  }

  @Override
  public EndpointAddress address() {
    throw new UnsupportedOperationException();
  }

  @Override
  public ConnectionLimits limits() {
    throw new UnsupportedOperationException();
  }

  @Override
  public void post(Work work) {
    throw new UnsupportedOperationException();
  }

  @Override
  public void close() {}
}
