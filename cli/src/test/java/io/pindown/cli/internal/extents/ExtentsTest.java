package io.pindown.cli.internal.extents;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pindown.Extent;
import java.nio.charset.Charset;
import java.util.List;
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
    assertThat(ExtentList.read(list)).isEqualTo(EXPECTED);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "0x102000,12K\n0x205000,20K",
        "1.056768E+06;12.288\n\uff10x205000;2,048E+04",
        "\ufeffaddress,length\r\n0x102000,12288\r\n0x205000,\"20,480\"\r\n,\r\n",
        "sep=;\nBus address;Size (KiB)\n1.056.768;12,00\n2.117.632;20",
        "Layout of buffer 7, taken today\n\nnote\tLength\tAddress (hex)\na, b\t12 288\t102000\n\t20480\t205000",
        "# from the driver's log\n'0x102000, 12288.0\n=\"0x205000\", 20K",
        "address,length,\n0x102000,12288,\naddress,length,\n0x205000,20480,\nTotal,32768,"
      })
  void readsCsvAsSpreadsheetsSaveIt(String csv) {
    assertThat(ExtentCsv.parse("a.csv", csv.getBytes(UTF_8))).isEqualTo(EXPECTED);
  }

  @ParameterizedTest
  @ValueSource(strings = {"UTF-16", "x-UTF-16LE-BOM", "UTF-16LE", "windows-1252"})
  void readsOtherEncodings(String encoding) {
    String csv = "address\tlength\n0x102000\t12\u00a0288\n0x205000\t20480\n";

    assertThat(ExtentCsv.parse("a.csv", csv.getBytes(Charset.forName(encoding))))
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
          0x1000,4K/#REF!,4K                   | Line 2: '#REF!' is not
          address,length//6.98E+10,4096        | Line 3: The spreadsheet has rounded the address
          address,length/0x1000,               | length is missing
          address,end/0x1000,0x2000            | starts with 'address,end'
          Ox1000,4K/0x3000,4K                  | starts with 'Ox1000,4K'
          address,size,length/0x1000,4K,8K     | Both 'size' and 'length'
          address,size (KiB)/0x1000,0x10       | hexadecimal, under a header with a unit
          address,length/0x1000,4K/0x3000,"4K  | quotation mark after line 2
          """)
  void refusesWhatItWouldHaveToGuess(String lines, String cause) {
    assertThatThrownBy(() -> ExtentCsv.parse("a.csv", lines.replace('/', '\n').getBytes(UTF_8)))
        .hasMessageContainingAll("a.csv", cause);
  }
}
