package io.pindown.core.internal.queue;

import io.pindown.PindownException;
import io.pindown.core.internal.region.AbstractRegion;
import io.pindown.core.internal.region.Registration;
import io.pindown.spi.Sizes;
import io.pindown.spi.Work;
import io.pindown.spi.Work.Opcode;
import java.util.Locale;
import java.util.Objects;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/**
 * A reusable slot for one operation of the user's. The driver sees one piece of it at a time, as a
 * {@link Work}.
 */
@SuppressWarnings({"EnumOrdinal", "ReferenceEquality"})
final class Operation implements Work {
  private static final Opcode[] OPCODES = Opcode.values();

  private static final AbstractRegion[] NO_REGIONS = {};

  long token;

  /** The transfer of an endpoint's operation. */
  @Nullable PostedTransfer transfer;

  /** How many of its regions it holds, counted from the first. */
  int held;

  /** Whether the message of this receive invalidated the key that {@link #remoteKey} gives. */
  boolean hasInvalidatedKey;

  /** An ordinal, since storing a reference costs more. */
  private int opcode;

  private @Nullable AbstractRegion region;

  /** The regions of a list, from the second on. Each is used from its start. */
  private @Nullable AbstractRegion[] regions = NO_REGIONS;

  private int count;
  private long total;
  private boolean inline;
  private long remoteAddress;
  private long remoteKey;
  private long operand;
  private long expected;
  private boolean hasImmediate;
  private int immediate;

  // The piece that is being posted.
  long id;
  private long address;
  private long key;
  private int pieceCount;

  private long pieceLength;
  boolean fenced;

  /** The bytes of all pieces before the current one. */
  private long postedBytes;

  // While a list is split: the buffer that the current piece is in, and how much of it is left.
  private int currentBuffer;
  private long leftOfBuffer;

  /** The sequence number of the first piece. Those of the others follow it. */
  int firstPiece;

  int postedPieces;
  int donePieces;
  boolean done;
  boolean failed;

  /** Why it failed, if the connection broke because of it. */
  @Nullable Failure failure;

  void reset(Opcode kind) {
    opcode = kind.ordinal();
    count = 0;
    total = 0;
    hasImmediate = false;
    fenced = false;
    postedBytes = 0;
    postedPieces = 0;
    donePieces = 0;
    done = false;
    failed = false;
    if (failure != null) {
      failure = null;
    }
  }

  void reserveBuffers(int wanted) {
    if (regions.length < wanted) {
      regions = new AbstractRegion[wanted];
    }
  }

  /** Adds a local buffer. Any but the first needs {@link #reserveBuffers}. */
  void addBuffer(AbstractRegion local, long start, long length, long localKey) {
    if (count == 0) {
      region = local;
      address = start;
      key = localKey;
      inline = local.isPooled();
    } else {
      regions[count] = local;
      inline &= local.isPooled();
    }
    count++;
    total += length;
  }

  /** Drops the references of an operation that is over, so that the slot keeps nothing alive. */
  void clear() {
    region = null;
    transfer = null;
    for (; count > 1; count--) {
      regions[count - 1] = null;
    }
    count = 0;
  }

  void setRemote(long address, long key) {
    remoteAddress = address;
    remoteKey = key;
  }

  void setAtomic(long operand, long expected) {
    this.operand = operand;
    this.expected = expected;
  }

  void setImmediate(int value) {
    hasImmediate = true;
    immediate = value;
  }

  AbstractRegion region(int buffer) {
    return Objects.requireNonNull(buffer == 0 ? region : regions[buffer]);
  }

  /** Returns the bytes to move; once a receive has succeeded, the bytes that came. */
  long bytes() {
    return total;
  }

  /** Returns whether the whole operation has immediate data, to send or as received. */
  boolean carriesImmediate() {
    return hasImmediate;
  }

  int opcodeIndex() {
    return opcode;
  }

  boolean is(Opcode kind) {
    return opcode == kind.ordinal();
  }

  /** Returns whether the peer answers with data. Later work can overtake such an operation. */
  boolean readsRemotely() {
    return is(Opcode.READ) || is(Opcode.FETCH_AND_ADD) || is(Opcode.COMPARE_AND_SWAP);
  }

  /** Returns whether it must go in one message, however small the device's messages are. */
  boolean isIndivisible() {
    return is(Opcode.SEND) || is(Opcode.FETCH_AND_ADD) || is(Opcode.COMPARE_AND_SWAP);
  }

  /** Returns whether it uses up a receive of the peer's. */
  boolean isMessage() {
    return is(Opcode.SEND) || (hasImmediate && is(Opcode.WRITE));
  }

  boolean writesLocally() {
    return !is(Opcode.WRITE) && !is(Opcode.SEND);
  }

  boolean uses(Registration registration) {
    for (int buffer = 0; buffer < count; buffer++) {
      if (region(buffer).registration() == registration) {
        return true;
      }
    }
    return false;
  }

  /** Explains why the memory of a buffer is gone, or returns null if none is. */
  @Nullable PindownException revocation() {
    for (int buffer = 0; buffer < count; buffer++) {
      if (!region(buffer).registration().isLive()) {
        return region(buffer).registration().death();
      }
    }
    return null;
  }

  /** Chooses the next piece: the whole operation if that fits, and otherwise part of one buffer. */
  void cutPiece(long maxLength, int maxBuffers) {
    if (total <= maxLength && count <= maxBuffers) {
      pieceCount = count;
      pieceLength = total;
    } else {
      if (postedBytes == 0) {
        currentBuffer = 0;
        leftOfBuffer = count == 1 ? total : region(0).length();
      }
      pieceCount = 1;
      pieceLength = Math.min(leftOfBuffer, maxLength);
    }
  }

  /** Makes a receive one piece, without the room beyond the longest message. */
  void cutReceive(long maxLength) {
    pieceLength = Math.min(total, maxLength);
    pieceCount = count;
    while (pieceCount > 1 && lengthBefore(pieceCount - 1) >= pieceLength) {
      pieceCount--;
    }
  }

  private long lengthBefore(int buffer) {
    long length = 0;
    for (int earlier = 0; earlier < buffer; earlier++) {
      length += region(earlier).length();
    }
    return length;
  }

  boolean isLastPiece() {
    return postedBytes + pieceLength == total;
  }

  /** Steps past a piece that was not the last. */
  void skipPiece() {
    postedBytes += pieceLength;
    address += pieceLength;
    leftOfBuffer -= pieceLength;
    if (leftOfBuffer == 0) {
      AbstractRegion next = region(++currentBuffer);
      address = next.localAddress();
      leftOfBuffer = Math.min(next.length(), total - postedBytes);
      key = next.registration().localKey();
    }
  }

  void received(long bytes, boolean withImmediate, int value, OptionalLong invalidated) {
    total = bytes;
    hasInvalidatedKey = invalidated.isPresent();
    remoteKey = invalidated.orElse(0);
    hasImmediate = withImmediate;
    immediate = value;
    done = true;
  }

  void fail(@Nullable Failure cause) {
    failure = cause;
    failed = true;
    done = true;
  }

  /** Returns the whole operation in words, such as "read of 4 KiB". */
  String describe() {
    return verb(opcode()) + " of " + Sizes.format(total);
  }

  /** Returns the first remote byte of the whole operation. */
  long remoteStart() {
    return remoteAddress;
  }

  /** Returns an opcode's name in messages, such as "fetch-and-add". */
  static String verb(Opcode opcode) {
    return opcode.name().toLowerCase(Locale.ROOT).replace('_', '-');
  }

  @Override
  public long id() {
    return id;
  }

  @Override
  public Opcode opcode() {
    return OPCODES[opcode];
  }

  @Override
  public int buffers() {
    return pieceCount;
  }

  @Override
  public long address(int buffer) {
    return buffer == 0 ? address : region(buffer).localAddress();
  }

  @Override
  public long length(int buffer) {
    return buffer + 1 < pieceCount ? region(buffer).length() : pieceLength - lengthBefore(buffer);
  }

  @Override
  public long key(int buffer) {
    return buffer == 0 ? key : region(buffer).registration().localKey();
  }

  @Override
  public long length() {
    return pieceLength;
  }

  @Override
  public boolean mayInline() {
    return inline || count == 0;
  }

  @Override
  public long remoteAddress() {
    return remoteAddress + postedBytes;
  }

  @Override
  public long remoteKey() {
    return remoteKey;
  }

  @Override
  public long operand() {
    return operand;
  }

  @Override
  public long expected() {
    return expected;
  }

  /** Only the last piece carries it, so that the whole write is there when the peer gets it. */
  @Override
  public boolean hasImmediate() {
    return hasImmediate && isLastPiece();
  }

  @Override
  public int immediate() {
    return immediate;
  }

  @Override
  public boolean fenced() {
    return fenced;
  }
}
