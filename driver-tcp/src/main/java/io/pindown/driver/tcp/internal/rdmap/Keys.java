package io.pindown.driver.tcp.internal.rdmap;

import org.jspecify.annotations.Nullable;

/** The keys of a protection domain, which other threads add and remove meanwhile. */
public interface Keys {
  /** Returns the key that a peer names with these 32 bits, which may be any. */
  @Nullable Key find(int stag);

  @Nullable Key findLocal(long localKey);
}
