package io.pindown.driver.tcp.internal.rdmap;

import io.pindown.PindownException.Reason;
import org.jspecify.annotations.Nullable;

/** Why a stream ends. */
sealed interface Ending {
  /** A failure, with the work of ours that is to blame, if any is. */
  record Failure(@Nullable Operation work, Reason reason, String why) implements Ending {}

  /** The peer has closed its end, perhaps with work of its own not done. */
  record PeerClosed(boolean dropped) implements Ending {}
}
