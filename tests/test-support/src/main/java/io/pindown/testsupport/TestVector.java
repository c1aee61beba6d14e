package io.pindown.testsupport;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.pindown.Access;
import io.pindown.Extent;
import io.pindown.PageMap;
import io.pindown.TablePlan;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.LongStream;

/** One worked example of {@code /vectors/commands.json}, or a part of one. Paths have dots. */
public final class TestVector {
  private final JsonElement json;

  private TestVector(JsonElement json) {
    this.json = json;
  }

  /** Returns the examples of one section, such as {@code efa}. */
  public static List<TestVector> all(String section) {
    return new TestVector(JsonParser.parseString(resource("commands.json"))).list(section);
  }

  /** Returns one example by name. */
  public static TestVector named(String section, String name) {
    return all(section).stream().filter(v -> v.text("name").equals(name)).findAny().orElseThrow();
  }

  /** Returns the text of a file in {@code /vectors}. */
  public static String resource(String name) {
    try (InputStream in = TestVector.class.getResourceAsStream("/vectors/" + name)) {
      return new String(Objects.requireNonNull(in, name).readAllBytes(), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Returns whether there is a value at a path. */
  public boolean has(String path) {
    return find(path).isPresent();
  }

  /** Returns the part at a path, which must exist. */
  public TestVector part(String path) {
    return new TestVector(find(path).orElseThrow(() -> new AssertionError("There is no " + path)));
  }

  private Optional<JsonElement> find(String path) {
    JsonElement at = json;
    for (String key : path.split("\\.", -1)) {
      at = at instanceof JsonObject object ? object.get(key) : null;
    }
    return Optional.ofNullable(at).filter(value -> !value.isJsonNull());
  }

  public String text(String path) {
    return part(path).json.getAsString();
  }

  /** Returns a decimal or {@code 0x} number, unsigned. */
  public long number(String path) {
    return parse(text(path));
  }

  public List<TestVector> list(String path) {
    return part(path).json.getAsJsonArray().asList().stream().map(TestVector::new).toList();
  }

  public List<Long> numbers(String path) {
    return list(path).stream().map(each -> parse(each.json.getAsString())).toList();
  }

  /** Returns the input's layout. */
  public PageMap pages() {
    TestVector in = part("input");
    return PageMap.of(in.number("va"), in.number("length"), extents(), in.number("host_page_size"))
        .withIova(in.number("iova"))
        .withHugetlb(in.has("hugetlb") && in.text("hugetlb").equals("true"));
  }

  /** Returns the input's rights, but for window binding, which {@link Access} cannot say. */
  public Access access() {
    long bits = number("input.access");
    return List.of(
            Access.LOCAL_WRITE, Access.REMOTE_WRITE, Access.REMOTE_READ, Access.REMOTE_ATOMIC)
        .stream()
        .filter(right -> (bits & right.bits()) == right.bits())
        .reduce(Access.LOCAL_READ, Access::and);
  }

  /** Asserts the page size and the entries of the output. */
  public void assertTable(TablePlan plan) {
    assertEquals(number("output.page_size"), plan.pageSize(), "page size");
    assertEquals(number("output.entry_count"), plan.entryCount(), "entry count");
    assertEntries(plan.entries());
  }

  /** Asserts the entries of the output. */
  public void assertEntries(MemorySegment entries) {
    List<TestVector> first = list("output.first_entries_hex");
    for (int i = 0; i < first.size(); i++) {
      assertEquals(first.get(i).json.getAsString(), Bytes.hex(entries.asSlice(8L * i, 8)));
    }
    assertEquals(text("output.last_entry_hex"), Bytes.hex(entries.asSlice(entries.byteSize() - 8)));
    assertEquals(text("output.table_sha256"), Bytes.sha256(List.of(entries)));
  }

  /** Asserts the WRITE_MTT commands of the output. */
  public void assertMailboxes(List<? extends TablePlan.Command> commands) {
    TestVector expected = part("output.write_mtt");
    assertEquals(expected.number("command_count"), commands.size());
    expected.part("first_command").assertMailbox(commands.getFirst());
    expected.part("last_command").assertMailbox(commands.getLast());
    assertEquals(
        expected.text("all_mailboxes_sha256"),
        Bytes.sha256(commands.stream().map(TablePlan.Command::bytes).toList()));
  }

  private void assertMailbox(TablePlan.Command command) {
    String prefix = text("mailbox_prefix_hex");
    assertEquals(prefix, Bytes.hex(command.bytes().asSlice(0, prefix.length() / 2)));
    assertEquals(number("mailbox_bytes"), command.bytes().byteSize());
    assertEquals(
        "opcode 0x11, input modifier %d, to %s"
            .formatted(number("input_modifier"), text("mtt_address")),
        command.summary());
  }

  private List<Extent> extents() {
    if (!has("input.extents.strided")) {
      return list("input.extents").stream()
          .map(each -> new Extent(each.number("addr"), each.number("len")))
          .toList();
    }
    TestVector strided = part("input.extents.strided");
    long first = strided.number("first");
    long stride = strided.number("stride");
    long length = strided.number("len");
    return LongStream.range(0, strided.number("count"))
        .mapToObj(i -> new Extent(first + i * stride, length))
        .toList();
  }

  private static long parse(String number) {
    return number.startsWith("0x")
        ? Long.parseUnsignedLong(number.substring(2), 16)
        : Long.parseLong(number);
  }

  @Override
  public String toString() {
    return has("name") ? text("name") : json.toString();
  }
}
