package io.pindown.examples.arrow;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.pindown.Access;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Endpoint;
import io.pindown.Listener;
import io.pindown.RegionPool;
import io.pindown.arrow.RegisteredBufferAllocator;
import io.pindown.examples.Console;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.StringJoiner;
import java.util.zip.CRC32;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.VarCharVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.Types.MinorType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** The command line of the two processes. Each prints the same line about the batch. */
@Command(
    name = "bin/example arrow",
    description = "Moves an Arrow record batch between two processes, with no copy.")
public final class ArrowExample extends Console {
  private static final int MOST_ROWS = 10_000_000;

  private static final Schema SCHEMA =
      new Schema(
          List.of(
              Field.notNullable("id", MinorType.BIGINT.getType()),
              Field.nullable("name", MinorType.VARCHAR.getType())));

  public ArrowExample() {
    seconds = 60;
  }

  @Command(description = "Builds a batch, and waits for one receiver to take it.")
  void send(@Option(names = "--rows", defaultValue = "100000", paramLabel = "N") int rows)
      throws IOException {
    require(rows >= 0 && rows <= MOST_ROWS, "--rows must be from 0 to " + MOST_ROWS + ".");
    try (Device opened = open();
        Domain domain = opened.newDomain();
        RegionPool pool = domain.newPool(Access.REMOTE_READ.and(Access.LOCAL_WRITE));
        RegisteredBufferAllocator allocator = new RegisteredBufferAllocator(pool);
        VectorSchemaRoot vectors = VectorSchemaRoot.create(SCHEMA, allocator);
        Listener listener = domain.listen(address())) {
      fill(vectors, rows);
      print("Waiting on port " + listener.address().getPort());
      try (Endpoint receiver = listener.accept(Duration.ofDays(1))) {
        new BatchTransfer(receiver, allocator, timeout()).send(vectors);
      }
      print("Sent " + describe(vectors, allocator));
    }
  }

  @Command(description = "Takes the sender's batch.")
  void receive() throws IOException {
    try (Device opened = open();
        Domain domain = opened.newDomain();
        RegionPool pool = domain.newPool(Access.LOCAL_WRITE);
        RegisteredBufferAllocator allocator = new RegisteredBufferAllocator(pool);
        Endpoint sender = domain.connect(address(), timeout());
        VectorSchemaRoot vectors = new BatchTransfer(sender, allocator, timeout()).receive()) {
      print("Received " + describe(vectors, allocator));
    }
  }

  private static void fill(VectorSchemaRoot vectors, int rows) {
    BigIntVector ids = (BigIntVector) vectors.getVector("id");
    VarCharVector names = (VarCharVector) vectors.getVector("name");
    ids.allocateNew(rows);
    names.allocateNew(12L * rows, rows);
    for (int row = 0; row < rows; row++) {
      ids.set(row, row);
      if (row % 10 != 0) {
        names.setSafe(row, ("name " + row).getBytes(UTF_8));
      }
    }
    vectors.setRowCount(rows);
  }

  /** Asking each vector for its keys shows that it lies in registered memory, and is no copy. */
  private static String describe(VectorSchemaRoot vectors, RegisteredBufferAllocator allocator) {
    CRC32 crc = new CRC32();
    long bytes = 0;
    int rows = vectors.getRowCount();
    StringJoiner last = new StringJoiner(", ", "[", "]");
    for (var vector : vectors.getFieldVectors()) {
      for (var region : allocator.regionsOf(vector.getFieldBuffers())) {
        crc.update(region.segment().asByteBuffer());
        bytes += region.length();
      }
      last.add(String.valueOf(rows == 0 ? null : vector.getObject(rows - 1)));
    }
    return "%d rows in %d registered bytes, CRC-32 %08x, the last row %s"
        .formatted(rows, bytes, crc.getValue(), last);
  }
}
