package io.pindown.spi;

/** Takes a device's events. It returns at once and runs no user code, so any thread may call it. */
public interface DeviceEventSink {
  /** Reports that a port, counted from 1, became active or stopped being so. */
  void portChanged(int port, boolean active);

  /**
   * Reports that the device was reset or removed, and reaches no memory any more. From then on a
   * failure to deregister or to close counts as done. A driver that learns of the loss from a
   * failed call reports it before it throws. It may be reported more than once.
   */
  void deviceLost();
}
