package io.pindown.ffi.internal.verbs.queue;

import io.pindown.ffi.internal.generated.verbs.verbs_h;
import io.pindown.ffi.internal.verbs.call.Verbs;
import io.pindown.ffi.internal.verbs.device.DeviceContext;
import java.lang.foreign.MemorySegment;
import java.util.function.IntConsumer;

/**
 * An {@code ibv_cq}. One that overflows breaks all its queue pairs, so each pair reserves an entry
 * for every request that it can hold.
 */
final class CompletionQueue {
  private final DeviceContext device;
  private final long handle;
  private final int entries;
  private int reserved;

  CompletionQueue(DeviceContext device, int entries, Runnable onEvent, IntConsumer onError) {
    this.device = device;
    this.entries = entries;
    handle = Verbs.createCq(device.handle(), entries, device.events().channel()).address();
    try {
      device.events().addCompletionQueue(handle, onEvent);
      device.events().addListener(handle, onError);
    } catch (RuntimeException | Error e) {
      var _ = destroy();
      throw e;
    }
  }

  long handle() {
    return handle;
  }

  int entries() {
    return entries;
  }

  boolean hasRoomFor(int requests) {
    return requests <= entries - reserved;
  }

  void reserve(int requests) {
    reserved += requests;
  }

  void release(int requests) {
    reserved -= requests;
  }

  boolean isUnused() {
    return reserved == 0;
  }

  /** Returns 0 or the error. It waits until every event that was taken is acknowledged. */
  int destroy() {
    device.events().removeCompletionQueue(handle);
    device.events().removeListener(handle);
    return device.destroyed(verbs_h.ibv_destroy_cq(MemorySegment.ofAddress(handle)));
  }
}
