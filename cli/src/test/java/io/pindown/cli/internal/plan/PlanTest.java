package io.pindown.cli.internal.plan;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import io.pindown.Extent;
import io.pindown.PageMap;
import io.pindown.Pindown;
import io.pindown.cli.internal.Documents;
import io.pindown.cli.internal.Run;
import io.pindown.cli.internal.memory.TransparentHugePages;
import io.pindown.testsupport.Facilities;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.w3c.dom.Document;

class PlanTest {
  private static final String TWO_EXTENTS =
      "plan --address 0x7f0000002000 --extents 0x103dcb2000+12K,0x103dd5d000+20K --driver efa";

  @Test
  void givesTheEntriesOfALayout() {
    JsonObject plan = Run.line(TWO_EXTENTS + " --json --hex").rows("plans").getFirst();

    assertThat(plan.get("pageSize").getAsLong()).isEqualTo(4096);
    assertThat(plan.get("entryCount").getAsLong()).isEqualTo(8);
    assertThat(plan.get("entriesHex").getAsString()).hasSize(8 * 16).startsWith("0020cb3d10000000");
    assertThat(Run.line(TWO_EXTENTS + " --hex").out())
        .contains("00000000  0020cb3d10000000 0030cb3d10000000");
  }

  @Test
  void drawsPagesOverTheExtentsThatHoldThem() {
    assertThat(Run.line(TWO_EXTENTS).out())
        .contains(
            """
              efa      |-------|-------|-------|-------|-------|-------|-------|-------|  8 x 4 KiB
              extents  |0x103dcb2000===========|0x103dd5d000===========================|  2 extents
            """);
  }

  @Test
  void showsAPageThatReachesBeyondTheExtents() {
    assertThat(Run.line("plan --driver efa --extents 0x201000+8K").out())
        .containsPattern("efa +<0x200000-+>");
  }

  @Test
  void aRefusalIsAnAnswerUnlessEveryDriverRefuses() {
    String atomic = "plan --json --extents 0x1000+4K --access remote-read,REMOTE_ATOMIC";

    Run all = Run.line(atomic);
    assertThat(all.code()).isZero();
    assertThat(all.rows("refusals"))
        .extracting(row -> row.get("driver").getAsString())
        .contains("efa");
    assertThat(Run.line(atomic + " --driver efa").code()).isEqualTo(1);
  }

  @Test
  void plansForMemoryThatItAllocates() {
    Run run = Run.line("plan --json --size 3M --driver mthca");

    assertThat(run.json().getAsJsonObject("layout").get("length").getAsLong()).isEqualTo(3 << 20);
    assertThat(run.rows("plans").getFirst().get("entryCount").getAsLong()).isPositive();
  }

  @Test
  void transparentHugePagesAreAlignedOrSaidToBeOff() {
    Facilities.requireLinux();
    Run run = Run.line("plan --json --size 4M --pages thp --driver efa");

    if (TransparentHugePages.areOn(TransparentHugePages.mode())) {
      String address = run.json().getAsJsonObject("layout").get("address").getAsString();
      assertThat(Long.decode(address) % (2 << 20)).isZero();
    } else {
      assertThat(run.err()).contains("Transparent huge pages are off");
    }
  }

  @Test
  void theSvgStaysSmallForALargeTable(@TempDir Path folder) throws Exception {
    Path file = folder.resolve("plan.svg");

    Run run =
        Run.of(
            "plan",
            "--extents",
            "0x1000+1G,0x80002000+4K",
            "--driver",
            "efa",
            "--svg",
            file.toString());

    assertThat(run.code()).as(run.toString()).isZero();
    assertThat(Files.size(file)).isLessThan(10_000);
    assertThat(Documents.parse(Files.readString(file)).getDocumentElement().getTextContent())
        .contains("262,145 x 4 KiB");
  }

  @Test
  void aNameStaysTextInTheSvg() throws Exception {
    PageMap layout = PageMap.of(0, 4096, List.of(new Extent(0, 4096)));
    var plans = Map.of("<a>&\"\033", Pindown.load().plan("efa", layout));

    Document svg = Documents.parse(new SvgPicture("", Lane.of(layout, plans)).toString());

    assertThat(svg.getDocumentElement().getTextContent()).contains("<a>&\"");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          ehca?pageSizes=4K,64K           | ehca?pageSizes=4K,64K
          efa,ehca?pageSizes=4K,64K,MTHCA | efa ehca?pageSizes=4K,64K MTHCA
          sim:efa,efa                     | efa
          """)
  void driversAreListedWithCommasAndMayHaveCommasInOptions(String value, String drivers) {
    Run run = Run.line("plan --json --extents 0x10000+64K --driver " + value);

    assertThat(run.code()).as(run.err()).isZero();
    assertThat(run.rows("plans"))
        .extracting(row -> row.get("driver").getAsString())
        .containsExactly(drivers.split(" "));
  }

  @ParameterizedTest
  @CsvSource({"verbs, has no model", "nope, There is no driver"})
  void aDriverWithoutAModelIsAMistakeAndOnlyModelsAreSuggested(String driver, String cause) {
    Run run = Run.line("plan --extents 0x1000+4K --driver " + driver);

    assertThat(run.code()).isEqualTo(2);
    assertThat(run.out()).isEmpty();
    assertThat(run.err()).contains(cause, "with a model: efa, ").doesNotContain("sim");
  }

  @Test
  void aLengthThatDoesNotMatchTheExtentsGetsTheRangeThatDoes() {
    assertThat(Run.line(TWO_EXTENTS + " --length 4K").err()).contains("from 28,673 to 32,768");
    assertThat(Run.line(TWO_EXTENTS + " --length 28,673").code()).isZero();
  }

  @Test
  void theSvgDoesNotReplaceTheExtentsFile(@TempDir Path folder) throws Exception {
    Path csv = Files.writeString(folder.resolve("extents.csv"), "0x1000,4K\n");
    Path link = Files.createSymbolicLink(folder.resolve("plan.svg"), csv);

    Run run = Run.of("plan", "--extents", csv.toString(), "--svg", link.toString());

    assertThat(run.code()).isEqualTo(2);
    assertThat(csv).hasContent("0x1000,4K");
  }

  @Test
  void aColumnOfVirtualAddressesSetsTheAddress(@TempDir Path folder) throws Exception {
    Path csv = folder.resolve("extents.csv");
    Files.writeString(csv, "va,address,length,node\n0x7f0000002000,0x200000,2M,1\n");
    String plan = "plan --json --driver efa --extents " + csv;

    Run run = Run.line(plan);

    assertThat(run.out())
        .isEqualTo(
            Run.line("plan --json --driver efa --address 0x7f0000002000 --extents 0x200000+2M")
                .out());
    assertThat(run.err()).contains("note: Not used: 'node'");
    assertThat(Run.line(plan + " --address 0x7f0000002010").code()).isZero();
    assertThat(Run.line(plan + " --address 0x200000").err()).contains("start at 0x7f0000002000");
  }
}
