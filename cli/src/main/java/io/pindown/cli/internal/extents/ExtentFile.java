package io.pindown.cli.internal.extents;

import static java.text.Normalizer.Form.NFKC;

import io.pindown.PindownException;
import io.pindown.cli.internal.command.Failures;
import io.pindown.cli.internal.output.Words;
import java.io.IOException;
import java.io.Reader;
import java.text.Normalizer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.io.input.XmlStreamReader;

/**
 * Finds out which form a file of extents has: CSV as spreadsheets save it, or lines from a log.
 *
 * <p>Rows above a header are skipped as titles. Without a header no row is skipped, because one
 * that does not parse could be a mistyped extent.
 */
final class ExtentFile {
  private static final int MAX_LINE = 65_536;
  private static final Pattern FULL_WIDTH = Pattern.compile("[\\uff01-\\uff5e]+");

  /** ADDRESS+LENGTH. A number such as 1E+06 does not count. */
  private static final Pattern LIST = Pattern.compile("\\s*(0[xX]\\w+|\\d+)\\h*\\+");

  /** Excel's first line, colour codes, Markdown's code fences, and invisible characters. */
  private static final Pattern DECORATION =
      Pattern.compile("\\A\"?sep=.\"?|\\e\\[[\\d;]*+[mK]|(?m:^```\\w*+$)|[\\p{Cf}\\x00\\x1a]");

  private ExtentFile() {}

  static Extents parse(String name, byte[] bytes, long pageSize) {
    // Despite its name, this reader takes any text: as its byte-order mark says, or else as UTF-8.
    try (Reader reader = XmlStreamReader.builder().setByteArray(bytes).get()) {
      return read(plain(reader.readAllAsString()), pageSize);
    } catch (IOException | PindownException e) {
      throw Failures.mistake("%s: %s", name, Failures.message(e));
    }
  }

  private static String plain(String text) {
    // The only byte outside UTF-8 that a number can have is a code page's no-break space.
    return FULL_WIDTH
        .matcher(DECORATION.matcher(text).replaceAll("").replace('\ufffd', '\u00a0'))
        .replaceAll(wide -> Matcher.quoteReplacement(Normalizer.normalize(wide.group(), NFKC)));
  }

  /** Tries the forms with a header or labels first, since they are the least ambiguous. */
  private static Extents read(String text, long pageSize) {
    LogForms log = new LogForms(text);
    if (LIST.matcher(log.values().findFirst().orElse("")).lookingAt()) {
      return ExtentList.parse(String.join("\n", log.values().toList()));
    }
    if (text.lines().anyMatch(line -> line.length() > MAX_LINE)) {
      String most = Words.number(MAX_LINE);
      throw Failures.mistake("A line has more than %s characters. Put one extent on each.", most);
    }
    CsvForms csv = new CsvForms(text);
    return csv.under(Columns::ofHeader)
        .or(() -> log.under(Columns::ofHeader))
        .or(() -> csv.under(Columns::ofPageHeader))
        .or(() -> log.under(Columns::ofPageHeader))
        .or(log::labelled)
        .or(log::withoutHeader)
        .or(() -> csv.withoutHeader(true))
        .or(() -> csv.withoutHeader(false))
        .orElseThrow(() -> unrecognised(text))
        .read(pageSize);
  }

  private static PindownException unrecognised(String text) {
    String line = Words.abbreviate(text.strip().lines().findFirst().orElse(""));
    return Failures.mistake(
        "It %s. It needs a header with 'address' and 'length', just those two columns, or one page"
            + " address a line. Save a workbook as CSV.",
        line.isEmpty()
            ? "is empty"
            : "starts with '" + line + "', which is neither a header nor an extent");
  }
}
