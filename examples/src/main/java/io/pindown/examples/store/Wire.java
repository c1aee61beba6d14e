package io.pindown.examples.store;

import static java.util.stream.Collectors.toMap;

import io.pindown.RemoteRegion;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;

/** A request or a reply: what to do, and block numbers, each with a key. */
record Wire(char verb, Map<Long, RemoteRegion> blocks) {
  static final char GET = 'G', RESERVE = 'R', COMMIT = 'C', EVICT = 'E';

  /** Returns a request whose keys are only placeholders. */
  static Wire of(char verb, Set<Long> ids) {
    return new Wire(verb, ids.stream().collect(toMap(id -> id, _ -> new RemoteRegion(0, 1, 0))));
  }

  MemorySegment encode() {
    var out = ByteBuffer.allocate(2 + blocks.size() * (8 + RemoteRegion.BYTES)).putChar(verb);
    blocks.forEach((id, key) -> out.put(key.toBytes()).putLong(id));
    return MemorySegment.ofArray(out.array());
  }

  static Wire decode(byte[] bytes) {
    ByteBuffer in = ByteBuffer.wrap(bytes);
    Wire wire = new Wire(in.getChar(), new LinkedHashMap<>());
    for (byte[] key = new byte[RemoteRegion.BYTES]; in.hasRemaining(); ) {
      in.get(key);
      wire.blocks.put(in.getLong(), RemoteRegion.fromBytes(key));
    }
    return wire;
  }
}
