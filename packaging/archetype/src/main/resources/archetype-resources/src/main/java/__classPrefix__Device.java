package ${package};

import io.pindown.Access;
import io.pindown.Capabilities;
import io.pindown.spi.DriverDevice;
import io.pindown.spi.DriverDomain;

/** An open device. Pindown refuses whatever its capabilities do not declare. */
final class ${classPrefix}Device implements DriverDevice {
  static final String DESCRIPTION = "${classPrefix}, in software and within one process";
  static final long MAX_LENGTH = 1L << 30;

  /**
   * Guards all keys, queues and connections, and is held while bytes move. Pindown keeps the calls
   * on one queue apart, but here a call also touches the peer's queue and keys.
   */
  static final Object LOCK = new Object();

  @Override
  public String description() {
    return DESCRIPTION;
  }

  @Override
  public Capabilities capabilities() {
    return Capabilities.builder()
        .access(Access.REMOTE_READ.and(Access.REMOTE_WRITE))
        .maxRegionLength(MAX_LENGTH)
        .maxMessageLength(MAX_LENGTH)
        .keys(Capabilities.Keys.TABLE)
        .pinning(Capabilities.Pinning.NONE)
        .realBusAddresses(false)
        .copiesWithCpu(true)
        .build();
  }

  @Override
  public DriverDomain newDomain() {
    return new ${classPrefix}Domain();
  }

  @Override
  public void close() {}
}
