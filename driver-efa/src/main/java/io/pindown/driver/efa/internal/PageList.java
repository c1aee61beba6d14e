package io.pindown.driver.efa.internal;

import io.pindown.spi.model.EncodedCommand;
import io.pindown.spi.model.EncodedTable;
import io.pindown.spi.model.EntryFormat;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;

/**
 * The page buffer list (PBL), in the form in which the device fetches it.
 *
 * @param inCommand what goes into the command: the entries themselves, or a {@link BufferInfo}
 * @param buffers the host memory that the device fetches by following {@code inCommand}
 */
record PageList(Mode mode, MemorySegment inCommand, List<Buffer> buffers) {
  static final EntryFormat ENTRY = new EntryFormat(ByteOrder.LITTLE_ENDIAN, 0);
  static final ValueLayout.OfLong POINTER =
      ValueLayout.JAVA_LONG_UNALIGNED.withOrder(ByteOrder.LITTLE_ENDIAN);
  static final int MAX_INLINE = 4;

  /** The size of a chunk and of a piece of an indirect list, whatever the host's page size. */
  static final int PIECE_BYTES = 4096;

  static final int ENTRIES_PER_PIECE = PIECE_BYTES / EntryFormat.BYTES;
  static final int POINTERS_PER_CHUNK = 510;
  static final long NEXT_CHUNK = POINTERS_PER_CHUNK * POINTER.byteSize();

  // Made-up bus addresses. The gaps keep a walk that runs off one buffer from finding the next.
  private static final long LIST_ADDRESS = 0x2_aaa0_0000L;
  private static final long FIRST_PIECE = 0x3_0000_0000L;
  private static final long PIECE_STRIDE = 0x2000;
  private static final long FIRST_CHUNK = 0x4_0000_0000L;
  private static final long CHUNK_STRIDE = 0x3000;

  enum Mode {
    /** The entries are in the command. */
    INLINE,
    /** The command points at one buffer of entries. */
    CONTINUOUS,
    /** The command points at a chain of chunks, which point at pieces of the list. */
    INDIRECT;

    /** Returns the memory that the entries and their chunks take. */
    long tableBytes(long entries) {
      long pieces = Math.ceilDiv(entries, ENTRIES_PER_PIECE);
      return this == INDIRECT
          ? (pieces + Math.ceilDiv(pieces, POINTERS_PER_CHUNK)) * PIECE_BYTES
          : entries * EntryFormat.BYTES;
    }
  }

  record Buffer(String name, long address, MemorySegment bytes) {}

  static PageList of(EncodedTable table, Mode mode) {
    MemorySegment entries = table.entries();
    return switch (mode) {
      case INLINE -> new PageList(mode, entries, List.of());
      case CONTINUOUS ->
          new PageList(
              mode,
              new BufferInfo(entries.byteSize(), LIST_ADDRESS).encode(),
              List.of(new Buffer("PBL", LIST_ADDRESS, entries)));
      case INDIRECT -> indirect(table);
    };
  }

  /** Returns a chunk's length, which counts a link even where there is no next chunk. */
  static long chunkLength(long pointersLeft) {
    return Math.min(pointersLeft, POINTERS_PER_CHUNK) * POINTER.byteSize() + BufferInfo.BYTES;
  }

  private static PageList indirect(EncodedTable table) {
    long pieces = Math.ceilDiv(table.entryCount(), ENTRIES_PER_PIECE);
    List<Buffer> buffers = new ArrayList<>();
    for (long piece = 0; piece < pieces; piece++) {
      MemorySegment entries = table.entries(piece * ENTRIES_PER_PIECE, ENTRIES_PER_PIECE);
      buffers.add(new Buffer("PBL page", FIRST_PIECE + piece * PIECE_STRIDE, entries));
    }
    long address = FIRST_CHUNK;
    for (long first = 0; first < pieces; first += POINTERS_PER_CHUNK, address += CHUNK_STRIDE) {
      long left = pieces - first;
      MemorySegment chunk = EncodedCommand.allocate(chunkLength(left));
      for (int i = 0; i < Math.min(left, POINTERS_PER_CHUNK); i++) {
        chunk.setAtIndex(POINTER, i, FIRST_PIECE + (first + i) * PIECE_STRIDE);
      }
      if (left > POINTERS_PER_CHUNK) {
        long length = chunkLength(left - POINTERS_PER_CHUNK);
        chunk.asSlice(NEXT_CHUNK).copyFrom(new BufferInfo(length, address + CHUNK_STRIDE).encode());
      }
      buffers.add(new Buffer("PBL chunk", address, chunk));
    }
    BufferInfo head = new BufferInfo(chunkLength(pieces), FIRST_CHUNK);
    return new PageList(Mode.INDIRECT, head.encode(), buffers);
  }
}
