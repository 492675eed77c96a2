"""From genotypes to a credible set, in Chromium, as a visitor without the token."""

import io
import zipfile

import pandas as pd

from tests.dashboard.test_browser import no_traceback, set_sampler, table_of, upload_cohort  # noqa: F401
from tests.support.browser import expect

# Where the peak's diamond is drawn, in its plot's pixels.
SUMMIT = """() => {
  const isPeak = (item) => item.label.value == "Peak"
  const view = Bokeh.index.roots.find(({model}) => model.above?.[0]?.items?.some(isPeak))
  const {x, y} = view.model.above[0].items.find(isPeak).renderers[0].data_source.data
  return {x: view.frame.x_scale.compute(x[0]), y: view.frame.y_scale.compute(y[0])}
}"""


def test_from_genotypes_to_a_credible_set(server, visit, cohort, caused):
    browser = visit(server.address)
    upload_cohort(browser, cohort)
    browser.upload(caused.traits)
    browser.text(caused.traits.name).wait_for()
    browser.button("Choose tables of traits and covariates").click()
    browser.choose("Traits", caused.traits.name)
    set_sampler(browser, draws=10)
    browser.button("Run").click()
    browser.text("Ready: 2 chains of 10 draws").wait_for()

    browser.tab("Scan")
    browser.wait_for_plots("Regression on local ancestry")
    summit = browser.page.evaluate(SUMMIT)
    browser.card("Regression on local ancestry").locator(".bk-events").click(position=summit)
    browser.wait_for_plots("Regional plot", "Frequency by ancestry", "Effect by ancestry")
    expect(browser.fact("Lead variant")).to_have_text(caused.id)
    browser.text("The credible set explains").wait_for()
    assert table_of(browser, "Credible sets")["variants"].tolist() == [caused.id]

    browser.button("Association").click()
    browser.button("Test the variants").click()
    browser.wait_for_plots("Manhattan plot", "QQ plot of variants")
    expect(browser.card("Hits")).to_contain_text(caused.id)
    name, content = browser.download(browser.button("All tables"))
    with zipfile.ZipFile(io.BytesIO(content)).open("results.gwas.tsv.gz") as table:
        tested = pd.read_csv(table, sep="\t", compression="gzip", index_col="id")
    assert (name, len(tested), tested["p"].idxmin()) == ("gwas.zip", 300, caused.id)
