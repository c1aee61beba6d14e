package io.pindown.driver.tcp.internal.rdmap;

/** The status messages between two Pindown peers; see {@code docs/contributor/wire.md}. */
final class Status {
  private final Requester requester;
  private final ReceiveQueue receives;
  private long writes;
  private boolean urgent;
  private boolean ping;

  // What the peer has been told.
  private long filled;
  private long credits;
  private long wanted;

  Status(Requester requester, ReceiveQueue receives) {
    this.requester = requester;
    this.receives = receives;
  }

  void writePlaced() {
    writes++;
    urgent = true;
  }

  void force(boolean askForAnswer) {
    urgent = true;
    ping |= askForAnswer;
  }

  /**
   * Returns whether to send one. New credits wait for other segments, unless the peer needs them.
   */
  boolean isDue(boolean acknowledge, boolean withOthers) {
    return urgent
        || (receives.filled != filled && (acknowledge || withOthers))
        || (receives.credits() != credits && (withOthers || receives.wanted > credits))
        || (requester.wanted != wanted && requester.wanted > requester.credits);
  }

  void send(SegmentWriter out, int flags) {
    filled = receives.filled;
    credits = receives.credits();
    wanted = requester.wanted;
    long numbers = flags | (ping ? Wire.PING : 0);
    numbers = numbers << 16 | ((writes + filled) & 0xffff);
    numbers = numbers << 16 | (credits & 0xffff);
    numbers = numbers << 16 | Math.max(0, wanted - requester.started);
    out.tagged(Wire.WRITE, 0, numbers);
    out.send();
    urgent = false;
    ping = false;
  }

  /** Takes the peer's numbers, and returns the flags. */
  int receive(long numbers) {
    int flags = (int) (numbers >>> 48);
    requester.status(numbers >>> 32, numbers >>> 16);
    receives.wanted = receives.begun() + (numbers & 0xffff);
    urgent |= (flags & Wire.PING) != 0;
    return flags;
  }
}
