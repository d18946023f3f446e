// The host's part of a wide kernel: which blocks pair up, and the tensor maps that follow from that.
#include <algorithm>

#include "gemm/wide_form.cuh"
#include "gemm/wide_linear.cuh"

namespace {
Shared choose_shared(const Job &job, int rows, int n, int sms) {
    int64_t row_tiles = divide_up(job.whole.a.rows, rows);
    if (job.epilogue == QC_EPILOGUE_SWIGLU && n < 2 * SCALE_BLOCK)
        return Shared::A; // the two halves of a block
    // In a single wave, promoted blocks lose more by waiting for each other than they save of L2's time.
    if (promotion_of(job) != Promotion::NONE && row_tiles * divide_up(job.whole.n, n) <= sms)
        return Shared::NOTHING;
    // With an odd count, one block of the last pair idles.
    return sms > 1 && !job.experts.count && (row_tiles % 2 == 0 || row_tiles > 16) ? Shared::B : Shared::NOTHING;
}

// About what memory delivers while the experts' list is made. Only a tile of masked experts can be guessed.
int stages_before_list(const Job &job, int n) {
    constexpr int BYTES_FOR_BLOCK = 64 << 10;
    int room = job.whole.a.rows / job.experts.count;
    bool has_one_run_each = job.experts.counts && room > 0 && room <= MOST_RUN_ROWS; // with none, there is no map
    return has_one_run_each ? BYTES_FOR_BLOCK / (n * STAGE_K_BYTES) : 0;
}

Raster make_raster(const Job &job, int rows, int n, int sms) {
    const Product &p = job.whole;
    bool swiglu = job.epilogue == QC_EPILOGUE_SWIGLU;
    bool experts = job.experts.count > 0;
    Shared shared = choose_shared(job, rows, n, sms);
    int stacked = shared == Shared::B ? 2 : 1;
    Raster raster = {shared, shared == Shared::NOTHING ? 1 : 2};
    raster.tile_cols = swiglu ? n / 2 : n;
    raster.second_half = swiglu ? p.n : n / 2;
    raster.down = static_cast<int>(divide_up(p.a.rows, rows * stacked));
    raster.across = static_cast<int>(divide_up(p.n, raster.tile_cols * (shared == Shared::A ? 2 : 1)));
    raster.band = 16 / stacked;
    // So few tiles read the same rows of B at nearly the same time.
    raster.reads_b_once = experts ? rows == 64 : raster.down * stacked <= 4;
    raster.prefetched_stages = experts ? stages_before_list(job, n) : p.a.rows <= 64 ? 4 : 2;
    int64_t tiles = experts ? INT64_MAX : int64_t{raster.down} * raster.across;
    raster.clusters = static_cast<int>(std::min<int64_t>(tiles, std::max(sms / raster.cluster, 1)));
    return raster;
}
} // namespace

qc_status prepare_wide(const Job &job, int rows, int n, const Target &target, WideMaps *maps, Raster *raster,
                       qc_error *error) {
    const Product &p = job.whole;
    *raster = make_raster(job, rows, n, target.sms);
    *maps = {};
    if (p.a.rows == 0)
        return QC_OK;
    if (p.k > 0) {
        // An expert's rows may end anywhere, so its lower boxes are half as tall.
        bool experts = job.experts.count > 0;
        int a_box = raster->shared == Shared::A ? rows / 2 : rows;
        int b_box = raster->shared == Shared::B || job.epilogue == QC_EPILOGUE_SWIGLU ? n / 2 : n;
        RETURN_UNLESS_OK(
            make_boxes(p.a, row_bytes(job, p), a_box, experts ? a_box / 2 : p.a.rows % a_box, &maps->a, error));
        RETURN_UNLESS_OK(
            make_boxes(p.b, row_bytes(job, p), b_box, experts ? b_box / 2 : p.n % b_box, &maps->b, error, experts));
    }
    maps->has_d = is_linear(job) && has_aligned_output(p) && p.d_stride < MOST_MAP_STRIDE;
    return maps->has_d ? make_tensor_map({p.d, nullptr, p.d_stride, p.a.rows}, 2 * p.n, 16, &maps->d, error)
                       : QC_OK;
}
