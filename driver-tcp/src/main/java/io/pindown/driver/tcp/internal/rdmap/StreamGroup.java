package io.pindown.driver.tcp.internal.rdmap;

import io.pindown.spi.Work;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/** What the streams of one queue share: keys, spare objects, and shared receives. */
public final class StreamGroup {
  final Keys keys;
  final boolean sharesReceives;

  /** The streams that wait for a shared receive. There are none while a receive is free. */
  final ArrayDeque<ReceiveQueue> waiting = new ArrayDeque<>();

  private final ArrayDeque<Operation> receives = new ArrayDeque<>();
  private final ArrayDeque<Operation> spare = new ArrayDeque<>();

  /** Creates a group whose streams either all share receives, or all have their own. */
  public StreamGroup(Keys keys, boolean sharesReceives) {
    this.keys = keys;
    this.sharesReceives = sharesReceives;
  }

  public void postSharedReceive(Work work) {
    offer(copy(work));
  }

  /** Drops the shared receives, once every stream is closed. */
  public void cancelSharedReceives() {
    receives.clear();
  }

  void offer(Operation receive) {
    ReceiveQueue first = waiting.poll();
    if (first == null) {
      receives.add(receive);
    } else {
      first.grant(receive);
    }
  }

  @Nullable Operation takeReceive() {
    return receives.poll();
  }

  Operation copy(Work work) {
    Operation operation = newOperation(work.opcode());
    operation.copy(work, keys);
    return operation;
  }

  Operation newOperation(Work.Opcode opcode) {
    Operation operation = spare.isEmpty() ? new Operation() : spare.removeLast();
    operation.clear();
    operation.opcode = opcode;
    return operation;
  }

  void recycle(Operation operation) {
    spare.add(operation);
  }
}
