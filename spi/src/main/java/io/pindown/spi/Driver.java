package io.pindown.spi;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.spi.model.Model;
import java.lang.foreign.MemorySegment;
import java.util.Optional;

/**
 * One adapter family, found by {@link java.util.ServiceLoader}. It has a hardware side ({@link
 * #discover}, {@link #open}), a {@linkplain #model model}, or both. Vendors implement it; methods
 * that are added later have defaults.
 *
 * <p>Any thread may call a driver and what it returns, several at once, among them virtual threads
 * and the JVM's cleaner. The core validates arguments first, closes each object once, after all
 * that it owns, and makes no call on it during or after that close. The constructor does no work.
 */
public interface Driver {
  /** The version of this SPI. Being a constant, it is compiled into the plugin that names it. */
  int SPI_VERSION = 2;

  /** Returns {@link #SPI_VERSION}. A plugin loads on that version and on every later one. */
  int spiVersion();

  /** Returns a unique name of lower-case letters, digits, hyphens and underscores. */
  String name();

  /** Returns a one-line description. */
  String description();

  /**
   * Returns whether this driver's devices are opened only by their names, which are {@code
   * NAME:anything}. The core then passes every such name to {@link #open}, in lower case and
   * claimed or not, and calls {@link #discover} only when the user asks for a list.
   */
  default boolean opensByNameOnly() {
    return false;
  }

  /**
   * Returns the device that another name stands for, or nothing if the name is no alias of this
   * driver's. It is asked of every name that is opened, in lower case, so it must load no library
   * for a name that it does not know. If the alias has no device, it throws.
   */
  default Optional<String> resolveAlias(String name, DeviceOptions options, DriverContext context) {
    return Optional.empty();
  }

  /** Lists the devices that this driver can serve now, or says why there are none. */
  default Discovery discover(DriverContext context) {
    return Discovery.none("there is only a model of the adapter");
  }

  /**
   * Opens a device that {@link #discover} claimed. Read every option that the driver has, even one
   * that will not matter this time. The core refuses an option that was given and not read, and its
   * message lists those that were read.
   */
  default DriverDevice open(String device, DeviceOptions options, DriverContext context) {
    throw new PindownException(
        Reason.UNSUPPORTED,
        "Driver " + name() + " has only a model: open sim:" + name() + " instead.");
  }

  /** Claims the device behind a caller's own protection domain, if this driver can serve it. */
  default Optional<Claim> claim(MemorySegment nativeDomain, DriverContext context) {
    return Optional.empty();
  }

  /** Borrows a domain that {@link #claim} accepted. Closing the result frees nothing borrowed. */
  default Adoption adopt(MemorySegment nativeDomain, DriverContext context) {
    throw new PindownException(Reason.UNSUPPORTED, "Driver " + name() + " cannot adopt a domain.");
  }

  /**
   * Returns the adapter's model, if it has one. It must be cheap, and read every option as {@link
   * #open} does.
   */
  default Optional<Model> model(DeviceOptions options) {
    return Optional.empty();
  }

  /**
   * A borrowed protection domain.
   *
   * @param device the device that it is on
   * @param domain the domain itself
   */
  record Adoption(DriverDevice device, DriverDomain domain) {}
}
