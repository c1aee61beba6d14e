package io.pindown.cli.internal.extents;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pindown.Extent;
import java.nio.charset.Charset;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ExtentsTest {
  private static final List<Extent> EXPECTED =
      List.of(new Extent(0x102000, 12_288), new Extent(0x205000, 20_480));

  @ParameterizedTest
  @ValueSource(
      strings = {
        "0x102000+12K,0x205000+20K",
        " 0x102000 + 12 KiB, 0x205000 + 0x5000, ",
        "0x102000+12,288,0x205000+20,480",
        "1056768+12k;2117632+20k",
        "0x102000+12K 0x205000+20K"
      })
  void readsAListAsItIsTyped(String list) {
    assertThat(ExtentList.read(list, 4096).list()).isEqualTo(EXPECTED);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "0x102000,12K\n0x205000,20K",
        "address,length\n-,(bytes)\n0x102000,12288\n0x205000,20480",
        "1.056768E+06;12.288\n\uff10x205000;2,048E+04",
        "\ufeffaddress,length\r\n0x102000,12288\r\n0x205000,\"20,480\"\r\n,\r\n",
        "sep=;\nBus address;Size (KiB)\n1.056.768;12,00\n2.117.632;20",
        "Layout of buffer 7, taken today\n\nnote\tLength\tAddress (hex)\na, b\t12 288\t102000\n\t20480\t205000",
        "# from the driver's log\n'0x102000, 12288.0\n=\"0x205000\", 20K",
        "address,length,\n0x102000,12288,\naddress,length,\n0x205000,20480,\nTotal,32768,"
      })
  void readsCsvAsSpreadsheetsSaveIt(String csv) {
    assertThat(read(csv).list()).isEqualTo(EXPECTED);
  }

  @ParameterizedTest
  @ValueSource(strings = {"UTF-16", "x-UTF-16LE-BOM", "UTF-16LE", "windows-1252"})
  void readsOtherEncodings(String encoding) {
    String csv = "address\tlength\n0x102000\t12\u00a0288\n0x205000\t20480\n";

    assertThat(ExtentFile.parse("a.csv", csv.getBytes(Charset.forName(encoding)), 4096).list())
        .isEqualTo(EXPECTED);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          ``                                   | is empty
          address,length                       | no extent
          address,length/0x1000,12,288         | Line 2: '288' is beyond the last column
          address;size KiB/0x1000;12,288       | ambiguous
          address;size KiB/0x1000;2.048        | Line 2: '2.048' is ambiguous
          0x1000,4K/#REF!,4K                   | Line 2: '#REF!' is not
          address,length//6.98E+10,4096        | Line 3: The spreadsheet has rounded the address
          address,length/-,KiB/0x1000,4        | Line 2
          address,length/0x1000,               | length is missing
          pas[0] 0x1000 pas[1] 0x5000          | starts with 'pas[0]
          sg[0] 0x1000+4K sg[1] 0x5000+4K      | starts with 'sg[0]
          address,end/0x1000,0x2000            | starts with 'address,end'
          Ox1000,4K/0x3000,4K                  | starts with 'Ox1000,4K'
          address,size,length/0x1000,4K,8K     | Both 'size' and 'length'
          address,size (KiB)/0x1000,0x10       | hexadecimal, under a header with a unit
          0x1000/0x3000 8192                   | Line 2: '8192' is beyond the last column
          0x1000 8192/0x3000                   | Line 2: The length is missing
          0x7f0000002000 0x1000 4096           | neither a header nor an extent
          address pages/0x1000 3               | neither a header nor an extent
          address note size/0x1000 4096        | Line 2: It has 2 columns, and the header has 3
          addr=0x1000 len=4096/addr=0x3000     | Line 2: It has the values [addr]
          Base 0x7000 size 8K/0x1000/0x3000    | neither a header nor an extent
          va,pa/0x7000,0x1000/0x9000,0x3000    | Line 3: The virtual address is 0x9000, but the extent before it ends at 0x8000
          va,pa/0x7000,0x1000/0x7000,0x3000    | Line 3: The virtual address is 0x7000
          address,length/0x1000,4K/0x3000,"4K  | quotation mark after line 2
          """)
  void refusesWhatItWouldHaveToGuess(String lines, String cause) {
    assertThatThrownBy(() -> read(lines.replace('/', '\n')))
        .hasMessageContainingAll("a.csv", cause);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "dma_address,dma_length\n0x102000,12288\n0x205000,20480",
        "0x102000 12288\n0x205000 20480",
        "  0x102000    12 KiB\r\n  0x205000    20,480\r\n",
        "0x102000\t12 288\n0x205000\t20 480",
        "0x102000 , 12288\n0x205000 , 20480",
        "Buffer 7\nidx  Bus address  Size (KiB)\n---  -----------  ---\n0  0x102000  12\n1  0x205000  20",
        "# addr len\n0x102000 12288\n0x205000 20480",
        "# addr len\n0 0x102000 12288\n1 0x205000 20480",
        "| address | length |\n|---|---|\n| 0x102000 | 12K |\n| 0x205000 | 20K |",
        "0000000000102000 3000\n0000000000205000 5000",
        "0000000000102000 12288\n0000000000205000 20480",
        "```csv\n\033[32m0x102000\033[0m,12K\n0x205000,20K\n```\n",
        "0: 0x102000 12288\n1: 0x205000 20480",
        "[   12.345678] sg[0] 0x102000 12288\n[   12.345699] sg[1] 0x205000 20480",
        "0x102000+12K\n0x205000+20K\n",
        "# buffer 7\n0x102000+12K\n# its tail\n0x205000+20K",
        "[   12.345678] sg[0] 0x102000+12K\n[   12.345699] sg[1] 0x205000+20K",
        "host app[4711]: sg[0] 0x102000 12288\nhost app[4711]: sg[1] 0x205000 20480",
        "phys,length,dma_address,dma_length\n0x1000,4K,0x102000,12K\n0x9000,4K,0x205000,20K",
        "addr 0x102000 len 12288\naddr 0x205000 len 20480",
        "2026-01-05 10:00:01 bus address: 0x102000, size: 12 KiB\n2026-01-05 10:00:01 bus address: 0x205000, size: 20 KiB",
        "[ 1.5] nic 0000:03:00.0: mapped nents=2\n[ 1.6] nic 0000:03:00.0: sg[0] dma_address=0x102000 dma_length=12288\n[ 1.7] nic 0000:03:00.0: sg[1] dma_address=0x205000 dma_length=20480"
      })
  void readsLinesAsTheyArePastedFromALog(String log) {
    assertThat(read(log).list()).isEqualTo(EXPECTED);
    assertThat(ExtentList.read(log, 4096).list()).isEqualTo(EXPECTED);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "0xa0000\n0x30000\n",
        "a0000\n30000",
        "655360\r\n196608",
        "dma_address\n0xa0000\n0x30000",
        "page,address\n0,0xa0000\n1,0x30000",
        "\"0xa0000\",\n\"0x30000\",",
        "[ 3.14] pas[0] = 0xa0000\n[ 3.15] pas[1] = 0x30000",
        "page 0 addr=0xa0000\npage 1 addr=0x30000"
      })
  void anAddressWithoutALengthIsOneHostPageAndANoteSaysSo(String pages) {
    Extents extents = ExtentFile.parse("a.txt", pages.getBytes(UTF_8), 65_536);

    assertThat(extents.list())
        .containsExactly(new Extent(0xa0000, 65_536), new Extent(0x30000, 65_536));
    assertThat(extents.notes()).anyMatch(note -> note.contains("one page of 64 KiB"));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "va,pa,len\n0x7f0000002010,0x102000,12K\n0x7f0000005000,0x205000,20K",
        "Virtual address  Address  Length\n7f0000005000 0x205000 20K\n7f0000002010 0x102000 12K",
        "vaddr=0x7f0000002010 dma=0x102000 size=12K\nvaddr=0x7f0000005000 dma=0x205000 size=20K"
      })
  void virtualAddressesGiveTheOrderAndTheFirstByte(String text) {
    assertThat(read(text).list()).isEqualTo(EXPECTED);
    assertThat(read(text).virtualAddress()).hasValue(0x7f0000002010L);
  }

  @Test
  void whatIsNotReadIsNamed() {
    assertThat(read("idx,address,length,iova\n0,0x1000,4K,0x9000").notes())
        .containsExactly("Not used: 'iova'.");
    assertThat(read("probing\naddr=0x1000 len=4096 offset=16").notes())
        .containsExactly("Not used: 'offset'.", "Not used: 1 line without an address.");
    assertThat(read("address,length\n0x1000,4K").notes()).isEmpty();
  }

  @Test
  void aHugeLineIsRefusedInFewWords() {
    assertThatThrownBy(() -> read("a ".repeat(100_000))).hasMessageContaining("65,536 characters");
    assertThatThrownBy(() -> read("0x1000+4K " + "1 ".repeat(100_000)))
        .message()
        .hasSizeLessThan(300);
  }

  private static Extents read(String text) {
    return ExtentFile.parse("a.csv", text.getBytes(UTF_8), 4096);
  }
}
