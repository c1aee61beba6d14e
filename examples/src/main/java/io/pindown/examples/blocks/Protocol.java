package io.pindown.examples.blocks;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.pindown.RemoteRegion;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * What the block server and its client tell each other. The client greets with {@link #hello()},
 * and the server greets back with the key of its catalog. The client reads the catalog by RDMA, as
 * it then does the files.
 */
final class Protocol {
  // These two bound what a server can make a client allocate.
  static final int MAX_BLOCKS = 100_000;
  static final int MAX_CATALOG_BYTES = 64 << 20;

  private Protocol() {}

  static byte[] hello() {
    return "blocks 2".getBytes(UTF_8);
  }

  static byte[] encode(List<Block> catalog) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    DataOutputStream out = new DataOutputStream(bytes);
    out.writeInt(catalog.size());
    for (Block block : catalog) {
      out.writeUTF(block.name());
      out.writeUTF(block.sha256());
      out.writeBoolean(block.bytes().isPresent());
      out.write(block.bytes().map(RemoteRegion::toBytes).orElse(new byte[0]));
    }
    requireFits(bytes.size());
    return bytes.toByteArray();
  }

  static List<Block> decode(byte[] bytes) throws IOException {
    DataInputStream in = new DataInputStream(new ByteArrayInputStream(bytes));
    List<Block> catalog = new ArrayList<>();
    try {
      int count = in.readInt();
      if (count < 0 || count > MAX_BLOCKS) {
        throw new IOException("It lists " + count + " files, and the most is " + MAX_BLOCKS + ".");
      }
      while (catalog.size() < count) {
        catalog.add(new Block(in.readUTF(), in.readUTF(), readKey(in)));
      }
    } catch (EOFException e) {
      throw new IOException("It ends in the middle of an entry.", e);
    }
    return catalog;
  }

  static void requireFits(long catalogBytes) throws IOException {
    if (catalogBytes > MAX_CATALOG_BYTES) {
      throw new IOException("The list of files is larger than 64 MiB. Serve a smaller folder.");
    }
  }

  private static Optional<RemoteRegion> readKey(DataInputStream in) throws IOException {
    return in.readBoolean()
        ? Optional.of(RemoteRegion.fromBytes(in.readNBytes(RemoteRegion.BYTES)))
        : Optional.empty();
  }
}
