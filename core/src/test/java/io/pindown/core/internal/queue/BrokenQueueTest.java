package io.pindown.core.internal.queue;

import static org.mockito.ArgumentMatchers.any;
import static org.mockito.ArgumentMatchers.anyInt;
import static org.mockito.Mockito.inOrder;
import static org.mockito.Mockito.mock;
import static org.mockito.Mockito.when;

import io.pindown.Capabilities;
import io.pindown.EndpointOptions;
import io.pindown.spi.ConnectionLimits;
import io.pindown.spi.ConnectionLimits.Ordering;
import io.pindown.spi.DriverConnection;
import io.pindown.spi.DriverQueue;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.mockito.InOrder;

class BrokenQueueTest {
  @Test
  void aConnectionMadeAfterTheQueueBrokeIsClosedBeforeTheSharedReceivesAreCancelled() {
    DriverQueue driver = mock(DriverQueue.class);
    DriverConnection late = mock(DriverConnection.class);
    when(driver.newConnection(anyInt(), any())).thenReturn(late);
    when(late.limits())
        .thenReturn(new ConnectionLimits(4, 4, 100, Ordering.FULL, Duration.ZERO, Duration.ZERO));
    QueueEngine engine = new QueueEngine("dev0", Capabilities.builder().build(), 4, 1, _ -> driver);

    engine.lock();
    try {
      engine.breakAll(Failure.of(new OutOfMemoryError()));
      var _ = engine.newConnection(EndpointOptions.defaults());
      engine.drain();
    } finally {
      engine.unlock();
    }

    InOrder order = inOrder(late, driver);
    order.verify(late).close();
    order.verify(driver).cancelSharedReceives();
  }
}
