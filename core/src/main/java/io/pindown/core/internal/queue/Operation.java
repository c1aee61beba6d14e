package io.pindown.core.internal.queue;

import io.pindown.spi.Sizes;
import io.pindown.spi.Work;
import io.pindown.spi.Work.Opcode;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * A reusable slot for one operation of the user's. The owner of the queue fills it, submits it, and
 * reads the outcome when it takes it back. To the driver it shows one piece at a time, as a {@link
 * Work}.
 */
@SuppressWarnings("EnumOrdinal") // Storing a reference costs more.
public final class Operation implements Work {
  private static final Opcode[] OPCODES = Opcode.values();

  // The fields of one buffer in the array.
  private static final int ADDRESS = 0;
  private static final int LENGTH = 1;
  private static final int KEY = 2;
  private static final int TAG = 3;
  private static final int FIELDS = 4;
  private static final long[] NO_LIST = {};

  /** The owner's own number for the operation. */
  public long token;

  /** The owner's own object for the operation, which the owner clears. */
  public @Nullable Object attachment;

  private int opcode;

  /**
   * The buffers of an operation that was given a list. The first is in the fields of the piece too.
   */
  private long[] list = NO_LIST;

  private int firstTag;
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
  private long id;
  private long address;
  private long key;
  private int pieceCount;

  private long pieceLength;
  private boolean fenced;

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

  /** Why it failed, if it was the cause and not just a victim of a broken connection. */
  @Nullable Failure failure;

  Operation() {}

  /** Empties the slot for a new operation. */
  void reset(Opcode kind) {
    opcode = kind.ordinal();
    count = 0;
    total = 0;
    hasImmediate = false;
    postedBytes = 0;
    postedPieces = 0;
    donePieces = 0;
    done = false;
    failed = false;
    if (failure != null) {
      failure = null;
    }
  }

  /** Makes room for this many buffers, so that adding them cannot fail. */
  public void reserveBuffers(int wanted) {
    if (list.length < wanted * FIELDS) {
      list = new long[wanted * FIELDS];
    }
  }

  /** Sets the only local buffer. The tag is the owner's own number for it. */
  public void setBuffer(long address, long length, long key, boolean mayInline, int tag) {
    this.address = address;
    this.key = key;
    firstTag = tag;
    count = 1;
    total = length;
    inline = mayInline;
  }

  /** Adds one of a list of buffers, after {@link #reserveBuffers}. */
  public void addBuffer(long address, long length, long key, boolean mayInline, int tag) {
    int at = count * FIELDS;
    long[] fields = list;
    fields[at + TAG] = tag;
    fields[at + KEY] = key;
    fields[at + LENGTH] = length;
    fields[at + ADDRESS] = address;
    if (count == 0) {
      setBuffer(address, length, key, mayInline, tag);
    } else {
      count++;
      total += length;
      inline &= mayInline;
    }
  }

  /** Sets the peer's bytes. */
  public void setRemote(long address, long key) {
    remoteAddress = address;
    remoteKey = key;
  }

  /** Sets the values of an atomic operation. */
  public void setAtomic(long operand, long expected) {
    this.operand = operand;
    this.expected = expected;
  }

  /** Sets the immediate data. */
  public void setImmediate(int value) {
    hasImmediate = true;
    immediate = value;
  }

  /** Returns the number of buffers of the whole operation. */
  public int tags() {
    return count;
  }

  /** Returns the tag of a buffer. */
  public int tag(int buffer) {
    return buffer == 0 ? firstTag : (int) list[buffer * FIELDS + TAG];
  }

  /** Returns the bytes to move; once a receive has succeeded, the bytes that came. */
  public long bytes() {
    return total;
  }

  /** Returns whether the operation, which is done, failed. */
  public boolean failed() {
    return failed;
  }

  /** Returns whether this is a receive that came with immediate data. */
  public boolean receivedImmediate() {
    return hasImmediate && is(Opcode.RECEIVE);
  }

  /** Returns the ordinal of the opcode, as an index into a table. */
  public int opcodeIndex() {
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

  boolean uses(int tag) {
    for (int buffer = 0; buffer < count; buffer++) {
      if (tag(buffer) == tag) {
        return true;
      }
    }
    return false;
  }

  /** Returns whether the whole operation can be one piece. */
  boolean fits(long maxLength, int maxBuffers) {
    return total <= maxLength && count <= maxBuffers;
  }

  void cutWhole() {
    pieceCount = count;
    pieceLength = total;
  }

  /** Chooses the next piece: the whole operation if that fits, and otherwise part of one buffer. */
  void cutPiece(long maxLength, int maxBuffers) {
    if (fits(maxLength, maxBuffers)) {
      cutWhole();
    } else {
      if (postedBytes == 0) {
        currentBuffer = 0;
        leftOfBuffer = count == 1 ? total : list[LENGTH];
      }
      pieceCount = 1;
      pieceLength = Math.min(leftOfBuffer, maxLength);
    }
  }

  /** Makes a receive one piece, without the room beyond the longest message. */
  void cutReceive(long maxLength) {
    if (count <= 1) {
      pieceCount = count;
      pieceLength = Math.min(total, maxLength);
      return;
    }
    pieceCount = 0;
    pieceLength = 0;
    while (pieceCount < count && pieceLength < maxLength) {
      int at = pieceCount++ * FIELDS + LENGTH;
      list[at] = Math.min(list[at], maxLength - pieceLength);
      pieceLength += list[at];
    }
  }

  void label(long id, boolean fenced) {
    this.id = id;
    this.fenced = fenced;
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
      int at = ++currentBuffer * FIELDS;
      address = list[at + ADDRESS];
      leftOfBuffer = list[at + LENGTH];
      key = list[at + KEY];
    }
  }

  void received(long bytes, boolean withImmediate, int value) {
    total = bytes;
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
  public static String verb(Opcode opcode) {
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
    return buffer == 0 ? address : list[buffer * FIELDS + ADDRESS];
  }

  @Override
  public long length(int buffer) {
    return pieceCount == 1 ? pieceLength : list[buffer * FIELDS + LENGTH];
  }

  @Override
  public long key(int buffer) {
    return buffer == 0 ? key : list[buffer * FIELDS + KEY];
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

  /** Only the last piece carries it, so that the peer hears of a write once all of it is there. */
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
